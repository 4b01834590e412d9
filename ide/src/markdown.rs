//! Keeps a user's text from being read as Markdown.

/// Escapes what Markdown would read as markup. A name inside backticks needs none of this, since it holds only
/// letters, digits and `_`.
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
