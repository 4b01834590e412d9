//! Help for messages about words.

use std::borrow::Cow;

/// Longer words are neither quoted whole nor compared, which would take quadratic time.
const LONGEST_WORD: usize = 64;

/// The first of the candidates nearest to `word`, if one is near enough to be what was meant.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if word.len() > LONGEST_WORD {
        return None;
    }
    let allowed = (word.len() / 3).min(3);
    let mut best = None;
    for candidate in candidates {
        let bound = best.map_or(allowed + 1, |(distance, _)| distance);
        if candidate == word || candidate.len().abs_diff(word.len()) >= bound {
            continue;
        }
        if candidate.eq_ignore_ascii_case(word) {
            return Some(candidate);
        }
        if least_distance(word, candidate) < bound {
            let distance = strsim::osa_distance(word, candidate);
            if distance == 1 && distance < bound {
                return Some(candidate);
            } else if distance < bound {
                best = Some((distance, candidate));
            }
        }
    }
    best.map(|(_, candidate)| candidate)
}

/// A cheap lower bound on the edit distance: each letter that only one word has needs an edit.
fn least_distance(left: &str, right: &str) -> usize {
    let letters = |word: &str| word.bytes().fold(0u128, |set, byte| set | 1 << (byte & 127));
    let (left, right) = (letters(left), letters(right));
    (left & !right).count_ones().max((right & !left).count_ones()) as usize
}

/// `text`, cut to a length that suits a message.
pub fn shorten(text: &str) -> Cow<'_, str> {
    match text.char_indices().nth(LONGEST_WORD) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// Words in backquotes, joined as in "`a`, `b` or `c`". A long list is cut.
pub fn list<S: AsRef<str>>(words: impl IntoIterator<Item = S>, last_joint: &str) -> String {
    const MOST: usize = 12;
    let mut words = words.into_iter();
    let mut quoted: Vec<_> =
        words.by_ref().take(MOST).map(|word| format!("`{}`", shorten(word.as_ref()))).collect();
    match words.count() {
        0 => {}
        more => quoted.push(format!("{more} more")),
    }
    match quoted.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} {last_joint} {last}", rest.join(", ")),
        _ => quoted.concat(),
    }
}

/// A count with its noun: "1 field", "2 fields".
pub fn counted(count: impl std::fmt::Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}
