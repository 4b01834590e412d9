//! Keys and their labels: the order in which texts are numbered, and how keys are combined and matched.

mod arrays;
mod combining;
mod key;
mod matching;

use std::sync::Arc;

use lanekeeper_base::number;

pub use self::arrays::{in_field_order, keys_from_numbers, keys_from_texts};
pub use self::combining::CombiningError;
pub use self::key::Key;
pub use self::matching::MatchingError;

/// The label of each group of a key. A key of several columns has one text for each of them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Labels {
    /// There is at least one part, and all have the same number of groups.
    pub parts: Vec<LabelPart>,
}

/// What one column of a key adds to its labels.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LabelPart {
    /// The name of the column, which heads its labels in an output.
    pub name: String,
    /// The distinct texts of the column, in its key's order.
    pub texts: Arc<[String]>,
    /// For each group, the index of its text.
    pub text_of_group: Vec<u32>,
}

impl Labels {
    /// The labels of a key of one column, whose group `g` has `texts[g]`.
    pub fn of_column(name: &str, texts: Arc<[String]>) -> Self {
        let text_of_group = (0..texts.len() as u32).collect();
        Self { parts: vec![LabelPart { name: name.to_owned(), texts, text_of_group }] }
    }

    pub fn group_count(&self) -> usize {
        self.parts[0].text_of_group.len()
    }

    /// The texts of one group, one for each part.
    pub fn of_group(&self, group: usize) -> impl Iterator<Item = &str> {
        self.parts.iter().map(move |part| part.text(group))
    }
}

impl LabelPart {
    pub fn text(&self, group: usize) -> &str {
        &self.texts[self.text_of_group[group] as usize]
    }
}

/// The order of a column's labels. The empty label comes first in both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LabelOrder {
    /// That of `as: key`.
    Bytes,
    /// That of a table field: by value if all the labels are plain decimal numbers, and otherwise by bytes.
    Field,
}

/// The group numbers of some texts.
pub struct Numbering {
    /// The distinct texts, in order.
    pub labels: Vec<String>,
    /// For each of the given texts, its index in `labels`.
    pub groups: Vec<u32>,
}

impl Numbering {
    /// `texts` may repeat, as when the dictionaries of several parts of a file are put end to end.
    pub fn new(texts: &[impl AsRef<str>], order: LabelOrder) -> Self {
        let text = |index: usize| texts[index].as_ref();
        let values: Option<Vec<f64>> = match order {
            LabelOrder::Bytes => None,
            LabelOrder::Field => texts.iter().map(|text| value_to_sort_by(text.as_ref())).collect(),
        };
        // Most comparisons are settled by a number that lies beside the index, and follow no pointer to a text.
        let ranks: Vec<u128> = match values {
            Some(values) => values.into_iter().map(rank_of_value).collect(),
            None => ranks_of_texts(texts),
        };
        let mut sorted: Vec<(u128, usize)> = ranks.into_iter().zip(0..).collect();
        sorted.sort_unstable_by_key(|&(rank, _)| rank);
        for ties in sorted.chunk_by_mut(|left, right| left.0 == right.0) {
            ties.sort_unstable_by_key(|&(_, index)| text(index));
        }

        let mut labels: Vec<String> = Vec::new();
        let mut groups = vec![0; texts.len()];
        for (_, index) in sorted {
            if labels.last().is_none_or(|last| last != text(index)) {
                labels.push(text(index).to_owned());
            }
            groups[index] = labels.len() as u32 - 1;
        }
        Self { labels, groups }
    }
}

/// A whole number that sorts as the value does.
fn rank_of_value(value: f64) -> u128 {
    let bits = value.to_bits();
    (if value.is_sign_negative() { !bits } else { bits | 1 << 63 }).into()
}

/// For each text, its first 16 bytes after the start that all but the empty one share. A lesser rank is a lesser text.
fn ranks_of_texts(texts: &[impl AsRef<str>]) -> Vec<u128> {
    let texts = texts.iter().map(|text| text.as_ref().as_bytes());
    let shared_start = texts.clone().filter(|text| !text.is_empty()).reduce(|start, text| {
        &start[..start.iter().zip(text).take_while(|(left, right)| left == right).count()]
    });
    let skipped = shared_start.map_or(0, <[u8]>::len);
    let rank = |text: &[u8]| {
        let mut bytes = [0; 16];
        for (byte, of_text) in bytes.iter_mut().zip(text.iter().skip(skipped)) {
            *byte = *of_text;
        }
        u128::from_be_bytes(bytes)
    };
    texts.map(rank).collect()
}

/// The label of a stored number: its shortest spelling, with `0` for -0.
pub fn number_label(value: f64) -> String {
    if value.is_nan() { "nan".to_owned() } else { number::show(value + 0.0) }
}

/// The label of the decimal `magnitude / 10^scale`, with no zeros at the end of its fraction.
pub fn decimal_label(is_negative: bool, magnitude: impl std::fmt::Display, scale: u32) -> String {
    let sign = if is_negative { "-" } else { "" };
    let scale = scale as usize;
    let digits = format!("{magnitude:0width$}", width = scale + 1);
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    let fraction = fraction.trim_end_matches('0');
    let point = if fraction.is_empty() { "" } else { "." };
    format!("{sign}{whole}{point}{fraction}")
}

/// The value of a plain decimal number. The empty label counts as less than all of them.
fn value_to_sort_by(label: &str) -> Option<f64> {
    if label.is_empty() {
        return Some(f64::NEG_INFINITY);
    }
    // Rust also reads `inf` and `nan`, which are words here.
    let is_plain = label.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte));
    // Adding zero makes -0 equal to 0.
    label.parse::<f64>().ok().filter(|_| is_plain).map(|value| value + 0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_sort_by_all_their_bytes_or_by_value() {
        let long = |end: &str| format!("id-{}{end}", "x".repeat(20));
        let by_bytes = ["", "id-", "id-\0", "id-a", &long(""), &long("a"), &long("b"), "id-é"];
        let by_value = ["", "-10", "-9", "-0", "0", "0.5", "1", "1.0", "9", "10"];
        for sorted in [&by_bytes[..], &by_value] {
            let texts: Vec<&str> = sorted.iter().rev().chain(sorted).copied().collect();
            let Numbering { labels, groups } = Numbering::new(&texts, LabelOrder::Field);
            assert_eq!(labels, sorted);
            assert!(groups.iter().map(|&group| &labels[group as usize]).eq(&texts));
        }
    }
}
