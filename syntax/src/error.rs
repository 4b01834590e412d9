//! What is wrong with a text, and how it might be mended.

use rowan::{TextRange, TextSize};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub range: TextRange,
    pub message: String,
    /// Whether the text passed the nesting limit, and may be good otherwise.
    pub past_limit: bool,
    pub repair: Option<Repair>,
}

impl SyntaxError {
    pub(crate) fn moved_by(mut self, offset: TextSize) -> Self {
        self.range += offset;
        if let Some(repair) = &mut self.repair {
            repair.range += offset;
        }
        self
    }
}

/// The text that was probably meant, in place of a range that touches the error's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repair {
    pub range: TextRange,
    pub text: String,
}

/// The message for a character that the language does not use.
pub(crate) fn stray_message(text: &str) -> String {
    let advice = match text {
        ";" => " A binding needs nothing to end it.",
        "^" => " A power is written `a ** b`.",
        "%" => " Use `mod(a, b)`, which has the sign of `a`.",
        "&" | "|" | "!" | "~" => " Combine conditions with `and`, `or` and `not(x)`.",
        "?" => " Pick a value with `choose(when: c, then: a, else: b)`.",
        "\\" => " A statement can go on over lines without it.",
        "'" | "“" | "”" | "‘" | "’" => " Strings use plain double quotes.",
        "−" | "–" | "—" => " Use the plain `-`.",
        "\u{a0}" => " It is a no-break space; use a plain one.",
        _ if text.chars().all(char::is_alphabetic) => " Names use ASCII letters, digits and `_`.",
        _ => "",
    };
    match text.chars().next() {
        Some(shown) if shown.is_ascii_graphic() => format!("`{shown}` is not part of the language.{advice}"),
        Some(letter) if letter.is_alphabetic() => {
            format!(
                "The letter `{letter}` (U+{:04X}) is not part of the language.{advice}",
                u32::from(letter)
            )
        }
        other => {
            format!("The character U+{:04X} is not part of the language.{advice}", other.map_or(0, u32::from))
        }
    }
}
