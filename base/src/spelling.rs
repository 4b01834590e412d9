//! Help for messages about words.

use std::borrow::Cow;

/// Longer words are neither quoted whole nor compared, which would take quadratic time.
const MAX_WORD_LENGTH: usize = 64;

/// The first of the candidates nearest to `word`, if one is near enough to be what was meant.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if word.len() > MAX_WORD_LENGTH {
        return None;
    }
    let allowed = (word.len() / 3).min(3);
    let mut best = None;
    // A candidate must be nearer than this to be the new best.
    let mut bound = allowed + 1;
    for candidate in candidates {
        if candidate == word || candidate.len().abs_diff(word.len()) >= bound {
            continue;
        }
        if candidate.eq_ignore_ascii_case(word) {
            return Some(candidate);
        }
        if least_distance(word, candidate) >= bound {
            continue;
        }
        let distance = strsim::osa_distance(word, candidate);
        if distance < bound {
            best = Some(candidate);
            bound = distance;
            if distance == 1 {
                break;
            }
        }
    }
    best
}

/// A cheap lower bound on the edit distance: each letter that only one word has needs an edit.
fn least_distance(left: &str, right: &str) -> usize {
    let left = letter_set(left);
    let right = letter_set(right);
    let only_left = (left & !right).count_ones();
    let only_right = (right & !left).count_ones();
    only_left.max(only_right) as usize
}

/// One bit for each ASCII character that the word holds.
fn letter_set(word: &str) -> u128 {
    word.bytes().fold(0, |set, byte| set | 1 << (byte & 127))
}

/// `text`, cut to a length that suits a message.
pub fn shorten(text: &str) -> Cow<'_, str> {
    match text.char_indices().nth(MAX_WORD_LENGTH) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// Words in backquotes, joined as in "`a`, `b` or `c`". A long list is cut.
pub fn list<S: AsRef<str>>(words: impl IntoIterator<Item = S>, conjunction: &str) -> String {
    const MAX_WORDS: usize = 12;
    let mut words = words.into_iter();
    let mut quoted: Vec<_> =
        words.by_ref().take(MAX_WORDS).map(|word| format!("`{}`", shorten(word.as_ref()))).collect();
    let left_out = words.count();
    if left_out > 0 {
        quoted.push(format!("{left_out} more"));
    }
    match quoted.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} {conjunction} {last}", rest.join(", ")),
        _ => quoted.concat(),
    }
}

/// A count with its noun: "1 field", "2 fields".
pub fn counted(count: impl std::fmt::Display, noun: &str) -> String {
    let count = count.to_string();
    let plural = if count == "1" { "" } else { "s" };
    format!("{count} {noun}{plural}")
}
