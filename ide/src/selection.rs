//! The steps by which a selection grows from the cursor.

use lanekeeper_analysis::{Database, File};
use lanekeeper_syntax::{SyntaxKind, SyntaxToken, TextRange, TextSize};

use crate::cursor::token_before;

/// The protocol nests the steps, and JSON readers limit nesting, commonly to 128.
const MAX_STEPS: usize = 100;

/// The ranges around `cursor`, innermost first. There is at least one, and each holds the cursor and the one before.
pub fn selections(db: &Database, file: File, cursor: TextSize) -> Vec<TextRange> {
    let parse = file.parse(db);
    let token = match (token_before(parse, cursor), parse.token_at(cursor)) {
        (Some(before), Some(after)) if interest(&before) > interest(&after) => before,
        (_, Some(token)) | (Some(token), None) => token,
        (None, None) => return vec![TextRange::empty(cursor)],
    };
    let mut ranges = Vec::new();
    if token.kind() != SyntaxKind::Whitespace {
        ranges.push(token.text_range());
    }
    ranges.extend(token.parent_ancestors().map(|node| node.text_range()));
    ranges.dedup();
    ranges.truncate(MAX_STEPS);
    ranges
}

/// Ranks the two tokens beside a cursor by how likely each is to be the one that the user means.
fn interest(token: &SyntaxToken) -> u8 {
    match token.kind() {
        SyntaxKind::Whitespace => 0,
        SyntaxKind::Name | SyntaxKind::Number | SyntaxKind::String => 2,
        _ => 1,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Fixture, in_main};

    fn shown(text: &str) -> Vec<String> {
        let Fixture { db, file, cursor } = Fixture::new(text);
        selections(&db, file, cursor).into_iter().map(|range| file.parse(&db).text()[range].into()).collect()
    }

    #[test]
    fn it_grows_from_the_name_beside_the_cursor_to_the_file() {
        let text = in_main("s := 1 + sum(2 * x$0)\nreturn s");
        let steps = shown(&text);
        let call = ["x", "2 * x", "(2 * x)", "sum(2 * x)", "1 + sum(2 * x)", "s := 1 + sum(2 * x)"];
        assert_eq!(steps[..6], call);
        assert_eq!(steps.last(), Some(&text.replace("$0", "")));
    }

    #[test]
    fn empty_and_deep_texts_have_steps_too() {
        assert_eq!(shown(""), [""]);
        let deep = format!("return {}$0x{}", "(".repeat(150), ")".repeat(150));
        assert_eq!(shown(&in_main(&deep)).len(), MAX_STEPS);
    }
}
