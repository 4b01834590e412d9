//! The formatter. It changes only blanks and commas, and `docs/commands.md` describes its style.
//!
//! `piece` measures the tree once, so `layout` decides each line break without looking ahead or
//! trying twice. `writer` places the comments, which is why no layout rule can lose one.

mod layout;
mod piece;
mod writer;

use lanekeeper_base::lines::BYTE_ORDER_MARK;
use piece::Reader;
use writer::Writer;

use crate::parse::Parse;

/// The text in the one style, or `None` if it has a syntax error.
pub fn format(parse: &Parse) -> Option<String> {
    if parse.errors().next().is_some() {
        return None;
    }
    let text = parse.text();
    let mark = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
    let mut reader = Reader::new(text, mark.len());
    let file = reader.node(parse.syntax().green());
    let mut writer = Writer::new(mark, first_line_end(text));
    layout::file(&mut writer, &file, reader.rest());
    let formatted = writer.finish();

    // The parser takes a `return` that starts a line for a statement, even where it names a parameter or field.
    let is_misread = reader.return_is_a_name && Parse::new(formatted.clone()).errors().next().is_some();
    Some(if is_misread { text.to_owned() } else { formatted })
}

fn first_line_end(text: &str) -> &'static str {
    match text.find(['\n', '\r']).map(|at| &text.as_bytes()[at..]) {
        Some([b'\r', b'\n', ..]) => "\r\n",
        Some([b'\r', ..]) => "\r",
        _ => "\n",
    }
}
