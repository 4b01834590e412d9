//! The formatter changes only blanks and commas, and a second run changes nothing.
#![no_main]

use lanekeeper_syntax::{Parse, SyntaxKind, format};

/// The comments, and the other tokens that matter. A comment may move past a token.
fn words(parse: &Parse) -> (Vec<String>, Vec<String>) {
    let tokens = || parse.syntax().descendants_with_tokens().filter_map(|part| part.into_token());
    let comments = tokens().filter(|token| token.kind() == SyntaxKind::Comment);
    let code = tokens().filter(|token| !token.kind().is_trivia() && token.kind() != SyntaxKind::Comma);
    (
        comments.map(|comment| comment.text().trim_end().to_owned()).collect(),
        code.map(|token| token.text().to_owned()).collect(),
    )
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let before = Parse::new(text.to_owned());
    let Some(once) = format(&before) else { return };
    let after = Parse::new(once.clone());
    assert_eq!(words(&after), words(&before));
    assert_eq!(format(&after), Some(once));
});
