//! Fills a spelling of the table with a call's operands, and adds brackets where operators would regroup.

/// Replaces each word of `spelling` that names an operand. Labels and the names of functions stay.
pub(super) fn fill(spelling: &str, operands: &[(&str, String)]) -> String {
    let mut filled = String::new();
    let mut rest = spelling;
    while let Some(first) = rest.chars().next() {
        let length = rest.find(|character| !is_word_character(character)).unwrap_or(rest.len());
        let (piece, after) = rest.split_at(length.max(first.len_utf8()));
        rest = after;
        let operand = operands.iter().find(|(name, _)| *name == piece && !after.starts_with([':', '(']));
        let Some((_, operand)) = operand else {
            filled += piece;
            continue;
        };
        let starts_alone = filled.is_empty() || filled.trim_end().ends_with(['(', '[', ',', ':']);
        let ends_alone = after.is_empty() || after.starts_with([')', ']', ',']);
        filled += &if starts_alone && ends_alone { operand.clone() } else { as_operand(operand) };
    }
    filled
}

/// The expression, in brackets if it has an operator outside any.
pub(super) fn as_operand(expression: &str) -> String {
    let mut depth = 0;
    for character in expression.chars() {
        match character {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth -= 1,
            '.' => {}
            _ if depth == 0 && !is_word_character(character) => return format!("({expression})"),
            _ => {}
        }
    }
    expression.to_owned()
}

pub(super) fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}
