//! Keeps a user's text from being read as Markdown.

/// Names need none of this inside backticks, since they hold only letters, digits and `_`.
pub(crate) fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if "\\`*_[]()<>&~|$!#:@".contains(character) {
            escaped.push('\\');
        }
        escaped.push(if character.is_control() { ' ' } else { character });
    }
    escaped
}
