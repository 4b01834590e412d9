//! Shows labels, which come from data files, so that each is visible and none can steer a terminal.

use lanekeeper_base::spelling::shorten;
use serde_json::Value;

/// Whether a terminal would obey a character, reorder the line for it, or show nothing of it.
fn is_hidden(character: char) -> bool {
    let is_bidirectional = matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let is_line_separator = matches!(character, '\u{2028}' | '\u{2029}');
    let is_invisible = matches!(character, '\u{ad}' | '\u{200b}' | '\u{2060}' | '\u{feff}');
    character.is_control() || is_bidirectional || is_line_separator || is_invisible
}

/// JSON in which each hidden character is escaped. JSON itself asks that only of those below the blank.
pub fn escaped_json(value: &Value) -> String {
    let mut escaped = String::new();
    for character in value.to_string().chars() {
        if is_hidden(character) {
            // All of these fit in four digits, and compact JSON has them only inside its strings.
            escaped += &format!("\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped
}

fn quoted_text(text: &str) -> String {
    escaped_json(&Value::from(shorten(text)))
}

/// One text of a label, for a cell of a table. It is quoted only if it could not be told from another otherwise.
pub(super) fn shown_text(text: &str) -> String {
    let is_plain =
        !text.is_empty() && text.trim() == text && !text.starts_with('"') && !text.contains(is_hidden);
    if is_plain { shorten(text).into_owned() } else { quoted_text(text) }
}

/// A label for a sentence: `"east"`, or `("A", "F")` if its key has several parts.
pub fn quoted_label(label: &[String]) -> String {
    let texts: Vec<String> = label.iter().map(|text| quoted_text(text)).collect();
    if texts.len() == 1 { texts.concat() } else { format!("({})", texts.join(", ")) }
}
