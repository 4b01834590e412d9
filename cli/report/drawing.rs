//! Draws a heading and annotated source lines with ariadne.
//!
//! ariadne prints the text that it is given, so it never sees a file as it is. It gets a copy with the same lines
//! and columns, in which long lines are clipped and no character can steer a terminal.

use std::collections::HashMap;
use std::convert::Infallible;
use std::fmt::{Debug, Display};
use std::ops::Range;
use std::rc::Rc;

use ariadne::{Cache, Color, Config, Label, Report, ReportKind, Source};
use lanekeeper_analysis::{File, Span};
use lanekeeper_base::lines::BYTE_ORDER_MARK;

use super::CheckedFile;
use super::excerpt::{Excerpt, SourceAnnotation, displayed_text};
use crate::console::printable;

/// An excerpt at most this many lines below the one before it shares that one's frame.
const MAX_LINES_SKIPPED: u32 = 10;

pub(super) struct Heading {
    /// What stands before the colon, such as `error[unknown-name]`.
    pub(super) kind: String,
    pub(super) colour: Color,
    pub(super) message: String,
}

/// Draws the reports of one checked file.
pub(super) struct Painter<'a> {
    checked: &'a CheckedFile<'a>,
    /// Each file is prepared once, however many reports point into it.
    sources: HashMap<File, Rc<Source>>,
}

/// A run of excerpts under one `path:line:column` title.
struct ExcerptFrame {
    name: String,
    source: Rc<Source>,
}

/// ariadne titles all the frames of one source alike, so each frame is a source of its own, known by its index.
struct ExcerptFrames(Vec<ExcerptFrame>);

impl Cache<usize> for ExcerptFrames {
    type Storage = String;

    fn fetch(&mut self, index: &usize) -> Result<&Source, impl Debug> {
        Ok::<_, Infallible>(&*self.0[*index].source)
    }

    fn display<'a>(&self, index: &'a usize) -> Option<impl Display + 'a> {
        Some(self.0[*index].name.clone())
    }
}

impl<'a> Painter<'a> {
    pub(super) fn new(checked: &'a CheckedFile<'a>) -> Self {
        Self { checked, sources: HashMap::new() }
    }

    /// Shows the annotations in the order given. The first is what the heading is about.
    pub(super) fn draw(
        &mut self,
        heading: Heading,
        annotations: Vec<SourceAnnotation>,
        help: Option<&str>,
    ) -> String {
        let mut frames: Vec<ExcerptFrame> = Vec::new();
        let mut labels = Vec::new();
        let mut subject: Option<(usize, Range<usize>)> = None;
        let excerpts = Excerpt::group(self.checked.db(), annotations);
        for (index, excerpt) in excerpts.iter().enumerate() {
            if index == 0 || !shares_frame(&excerpts[index - 1], excerpt) {
                frames.push(self.frame_for(excerpt));
            }
            let frame = frames.len() - 1;
            let line = frames[frame].source.line(excerpt.line as usize - 1).expect("the copy has every line");
            for annotation in &excerpt.annotations {
                let columns = excerpt.columns(annotation.span);
                let span = (frame, line.offset() + columns.start..line.offset() + columns.end);
                subject.get_or_insert(span.clone());
                let mut label =
                    Label::new(span).with_color(annotation.colour).with_order(labels.len() as i32);
                if !self.is_in_blank_file(annotation.span) {
                    label = label.with_message(printable(&annotation.message));
                }
                labels.push(label);
            }
        }

        let kind = ReportKind::Custom(&heading.kind, heading.colour);
        // ariadne's own grey for source text cannot be read on a light background, so its colours are turned off.
        // Labels that were added before that keep theirs.
        let mut report = Report::build(kind, subject.expect("a report has an annotation"))
            .with_message(&heading.message)
            .with_labels(labels)
            .with_config(Config::new().with_color(false));
        if let Some(help) = help {
            report.set_help(printable(help));
        }
        let mut drawn = Vec::new();
        report.finish().write(ExcerptFrames(frames), &mut drawn).expect("writing to memory cannot fail");
        String::from_utf8(drawn).expect("ariadne writes text")
    }

    fn frame_for(&mut self, excerpt: &Excerpt) -> ExcerptFrame {
        let span = excerpt.first_span();
        if excerpt.is_clipped_at_start() {
            // ariadne adds the column in the clipped line to the name, so the name holds the true one.
            let name = format!("{}, in this excerpt", self.checked.place(span));
            let lines_above = "\n".repeat(excerpt.line as usize - 1);
            return ExcerptFrame { name, source: Rc::new(Source::from(lines_above + &excerpt.text())) };
        }
        let db = self.checked.db();
        let prepare = || Rc::new(Source::from(displayed_text(db, span.file)));
        let source = self.sources.entry(span.file).or_insert_with(prepare).clone();
        ExcerptFrame { name: self.checked.label(span.file), source }
    }

    /// A blank file has nothing for an arrow to point at.
    fn is_in_blank_file(&self, span: Span) -> bool {
        self.checked.inputs.text(span.file).trim_start_matches(BYTE_ORDER_MARK).trim_start().is_empty()
    }
}

fn shares_frame(above: &Excerpt, next: &Excerpt) -> bool {
    above.first_span().file == next.first_span().file
        && !above.is_clipped_at_start()
        && !next.is_clipped_at_start()
        && (above.line + 1..=above.line + MAX_LINES_SKIPPED).contains(&next.line)
}
