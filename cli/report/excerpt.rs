//! Chooses which part of a source line to show for some annotations, and makes it safe to print.

use std::ops::Range;

use ariadne::Color;
use lanekeeper_analysis::{Database, File, Span};

use crate::console::printable;

/// Of a longer line, only this many bytes are shown.
const MAX_SHOWN_BYTES: usize = 160;
/// A clipped line shows at least this many bytes on each side of the start of its first annotation.
const CONTEXT_BYTES: usize = 40;
/// More arrows than this under one line are hard to follow, so the line is shown again.
const MAX_ANNOTATIONS: usize = 4;

/// A message that points at a piece of source.
pub(super) struct SourceAnnotation {
    pub(super) span: Span,
    pub(super) message: String,
    pub(super) colour: Color,
}

/// One source line, or a part of a long one, with the annotations that start in it.
pub(super) struct Excerpt<'db> {
    /// The line's number, from 1.
    pub(super) line: u32,
    /// There is always at least one.
    pub(super) annotations: Vec<SourceAnnotation>,
    window: LineWindow<'db>,
}

impl<'db> Excerpt<'db> {
    /// Keeps the order of the annotations. Neighbours on one line share an excerpt.
    pub(super) fn group(db: &'db Database, annotations: Vec<SourceAnnotation>) -> Vec<Self> {
        let mut excerpts: Vec<Self> = Vec::new();
        for annotation in annotations {
            match excerpts.last_mut() {
                Some(last) if last.has_room_for(annotation.span) => last.annotations.push(annotation),
                _ => excerpts.push(Self::around(db, annotation)),
            }
        }
        excerpts
    }

    fn around(db: &'db Database, annotation: SourceAnnotation) -> Self {
        let span = annotation.span;
        let line = span.start(db).line;
        let mut window = LineWindow::at_line_start(db, span.file, line);
        window.scroll_to(span.range.start().into());
        Self { line, annotations: vec![annotation], window }
    }

    fn has_room_for(&self, span: Span) -> bool {
        self.annotations.len() < MAX_ANNOTATIONS
            && span.file == self.first_span().file
            && self.window.shown.contains(&span.range.start().into())
    }

    pub(super) fn first_span(&self) -> Span {
        self.annotations[0].span
    }

    /// If not, the excerpt's text is the line that [`displayed_text`] has.
    pub(super) fn is_clipped_at_start(&self) -> bool {
        self.window.is_clipped_at_start()
    }

    pub(super) fn text(&self) -> String {
        self.window.text()
    }

    /// The characters of [`Excerpt::text`] to underline for `span`. There is at least one.
    pub(super) fn columns(&self, span: Span) -> Range<usize> {
        let start = self.window.column(span.range.start().into());
        let end = self.window.column(span.range.end().into());
        start..end.max(start + 1)
    }
}

/// The start of each line of a file, safe to print, with LF for every line end and no byte-order mark.
pub(super) fn displayed_text(db: &Database, file: File) -> String {
    let lines = file.lines(db);
    let end_of_file = lines.line_range(u32::MAX).end();
    let mut text = String::new();
    for line in 1..=lines.line_column(end_of_file).line {
        text += &LineWindow::at_line_start(db, file, line).text();
    }
    text
}

/// The part of a line that is shown. The ranges are of bytes in the file's text.
struct LineWindow<'db> {
    file_text: &'db str,
    /// The line, without its line end.
    whole: Range<usize>,
    shown: Range<usize>,
}

impl<'db> LineWindow<'db> {
    fn at_line_start(db: &'db Database, file: File, line: u32) -> Self {
        let file_text = file.text(db);
        let with_line_end = file.lines(db).line_range(line);
        let start = usize::from(with_line_end.start());
        let end = start + file_text[with_line_end].trim_end_matches(['\r', '\n']).len();
        let mut window = Self { file_text, whole: start..end, shown: start..end };
        window.show_from(start);
        window
    }

    /// Moves the window along the line, unless `offset` and what follows it are already in view.
    fn scroll_to(&mut self, offset: usize) {
        if self.is_clipped_at_end() && offset + CONTEXT_BYTES > self.shown.end {
            let start = offset.min(self.whole.end) - CONTEXT_BYTES;
            self.show_from(self.file_text.floor_char_boundary(start));
        }
    }

    fn show_from(&mut self, start: usize) {
        let end = self.whole.end.min(start + MAX_SHOWN_BYTES);
        self.shown = start..self.file_text.ceil_char_boundary(end);
    }

    fn is_clipped_at_start(&self) -> bool {
        self.shown.start > self.whole.start
    }

    fn is_clipped_at_end(&self) -> bool {
        self.shown.end < self.whole.end
    }

    fn text(&self) -> String {
        let before = if self.is_clipped_at_start() { "…" } else { "" };
        let after = if self.is_clipped_at_end() { "…" } else { "" };
        // The last blank gives an annotation at the end of the line something to point at.
        format!("{before}{}{after} \n", printable(&self.file_text[self.shown.clone()]))
    }

    /// How many characters of [`LineWindow::text`] come before `offset`.
    fn column(&self, offset: usize) -> usize {
        let offset = offset.clamp(self.shown.start, self.shown.end);
        let ellipsis = usize::from(self.is_clipped_at_start());
        ellipsis + self.file_text[self.shown.start..offset].chars().count()
    }
}
