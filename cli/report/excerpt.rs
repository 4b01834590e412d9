//! One source line with its marks, drawn by ariadne.
//!
//! ariadne sees one clipped line at a time and never the file. Given the file it would index every line,
//! print a megabyte-long line whole, and open a new frame each time the chain steps backwards.

use std::ops::Range;

use ariadne::{Color, Config, Label, Report, ReportKind, Source};
use lanekeeper_analysis::{Database, Span};

use crate::console::printable;

/// Of a longer line, only this many bytes around the first mark are shown.
const WIDEST: usize = 120;
const CONTEXT_BEFORE: usize = 40;
/// More arrows than this under one line are hard to follow, so the line is shown again.
const MAX_MARKS: usize = 4;
/// ariadne's fixed colour for unmarked source, which cannot be read on a light background.
const PALE_GREY: &str = "\x1b[38;5;249m";

pub(super) struct Mark {
    pub(super) span: Span,
    pub(super) message: String,
    pub(super) colour: Color,
}

pub(super) struct Excerpt<'db> {
    pub(super) line: u32,
    file_text: &'db str,
    /// The line's bytes, without its line end.
    whole: Range<usize>,
    shown: Range<usize>,
    /// Never empty.
    marks: Vec<Mark>,
}

impl<'db> Excerpt<'db> {
    /// Keeps the order of the marks. Neighbours on one line share an excerpt.
    pub(super) fn group(db: &'db Database, marks: Vec<Mark>) -> Vec<Self> {
        let mut excerpts = Vec::<Self>::new();
        for mark in marks {
            match excerpts.last_mut() {
                Some(last) if last.has_room_for(mark.span) => last.marks.push(mark),
                _ => excerpts.push(Self::around(db, mark)),
            }
        }
        excerpts
    }

    fn around(db: &'db Database, mark: Mark) -> Self {
        let (parse, line) = (mark.span.file.parse(db), mark.span.start(db).line);
        let (file_text, range) = (parse.text(), parse.lines().line_range(line));
        let start = usize::from(range.start());
        let whole = start..start + file_text[range].trim_end_matches(['\r', '\n']).len();
        let wanted = usize::from(mark.span.range.start()).saturating_sub(CONTEXT_BEFORE);
        let first =
            file_text.floor_char_boundary(wanted.min(whole.end.saturating_sub(WIDEST))).max(whole.start);
        let shown = first..file_text.ceil_char_boundary(whole.end.min(first + WIDEST));
        Self { line, file_text, whole, shown, marks: vec![mark] }
    }

    fn has_room_for(&self, span: Span) -> bool {
        self.marks.len() < MAX_MARKS
            && span.file == self.first_span().file
            && self.shown.contains(&span.range.start().into())
    }

    pub(super) fn first_span(&self) -> Span {
        self.marks[0].span
    }

    /// The source line and then the rows of arrows, without a gutter.
    pub(super) fn draw(&self) -> Vec<String> {
        let ellipsis = |is_clipped: bool| if is_clipped { "…" } else { "" };
        let (before, after) =
            (ellipsis(self.shown.start > self.whole.start), ellipsis(self.shown.end < self.whole.end));
        // The last blank gives a mark at the end of the line something to point at.
        let line = format!("{before}{}{after} ", printable(&self.file_text[self.shown.clone()]));
        let column = |offset: usize| {
            let offset = offset.clamp(self.shown.start, self.shown.end);
            before.chars().count() + self.file_text[self.shown.start..offset].chars().count()
        };
        let labels = (0..).zip(&self.marks).map(|(order, mark)| {
            let (start, end) = (column(mark.span.range.start().into()), column(mark.span.range.end().into()));
            Label::new(start..end.max(start + 1))
                .with_message(printable(&mark.message))
                .with_color(mark.colour)
                .with_order(order)
        });
        let report = Report::build(ReportKind::Error, 0..0)
            .with_config(Config::new().with_cross_gap(true))
            .with_labels(labels);
        let mut drawn = Vec::new();
        report.finish().write(Source::from(line), &mut drawn).expect("writing to memory cannot fail");

        // Inside ariadne's gutter are a blank row, the line, the underlines, and arrows with spacers between them.
        let drawn = String::from_utf8_lossy(&drawn).replace(PALE_GREY, "");
        let rows = drawn.lines().filter_map(|row| Some(row.split_once('│')?.1.trim_end().to_owned()));
        rows.enumerate().filter(|(index, _)| index % 2 == 1 || *index == 2).map(|(_, row)| row).collect()
    }
}
