//! `lane fmt` on one buffer, as edits so small that cursors, marks and folds stay where they are.

use lanekeeper_analysis::{Database, Edit, File, MAX_SOURCE_BYTES, Span};
use lanekeeper_syntax::{TextRange, TextSize, format};

/// The edits in the order of the text, or `None` for a file that the formatter leaves alone.
pub fn formatting(db: &Database, file: File) -> Option<Vec<Edit>> {
    let parse = file.parse(db);
    if file.defect(db).is_some() {
        return None;
    }
    let formatted = format(parse)?;
    if formatted.len() > MAX_SOURCE_BYTES {
        return None;
    }
    // Only blanks and commas change, so the two texts are in step after each run of those.
    let mut old = parse.text();
    let mut new = formatted.as_str();
    let mut edits = Vec::new();
    loop {
        let start = parse.text().len() - old.len();
        let old_run = take_run(&mut old);
        let new_run = take_run(&mut new);
        if old_run != new_run {
            let kept = common_lines(old_run, new_run);
            let range = TextRange::at(TextSize::new((start + kept) as u32), TextSize::of(&old_run[kept..]));
            edits.push(Edit { span: Span { file, range }, text: new_run[kept..].to_owned() });
        }
        let Some(character) = old.chars().next() else { return Some(edits) };
        old = old.strip_prefix(character)?;
        new = new.strip_prefix(character)?;
    }
}

/// Takes the blanks and commas off the front of `text`, and returns them.
fn take_run<'a>(text: &mut &'a str) -> &'a str {
    let rest = text.trim_start_matches([' ', '\t', '\n', '\r', '\u{b}', '\u{c}', ',']);
    let run = &text[..text.len() - rest.len()];
    *text = rest;
    run
}

/// The length of the whole lines that both runs start with. Stopping elsewhere could split a CRLF.
fn common_lines(old: &str, new: &str) -> usize {
    let same = old.bytes().zip(new.bytes()).take_while(|(old, new)| old == new).count();
    old[..same].rfind('\n').map_or(0, |line_end| line_end + 1)
}
