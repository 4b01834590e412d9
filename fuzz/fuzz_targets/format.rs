//! The formatter changes only blanks and commas, and a second run changes nothing.
#![no_main]

use lanekeeper_syntax::{Parse, SyntaxKind, format};

/// The texts that formatting must keep. They are listed apart, because a comment may move past a token.
#[derive(Debug, Default, PartialEq)]
struct Words {
    comments: Vec<String>,
    code: Vec<String>,
}

fn words(parse: &Parse) -> Words {
    let mut words = Words::default();
    for token in parse.syntax().descendants_with_tokens().filter_map(|part| part.into_token()) {
        if token.kind() == SyntaxKind::Comment {
            words.comments.push(token.text().trim_end().to_owned());
        } else if !token.kind().is_trivia() && token.kind() != SyntaxKind::Comma {
            words.code.push(token.text().to_owned());
        }
    }
    words
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let before = Parse::new(text.to_owned());
    let Some(once) = format(&before) else { return };
    let after = Parse::new(once.clone());
    assert_eq!(words(&after), words(&before));
    assert_eq!(format(&after), Some(once));
});
