//! Gives arrays in memory the groups and labels that a table's field with the same cells would have.

use std::hash::Hash;

use lanekeeper_base::number::canonical_bits;
use rustc_hash::FxHashMap;

use super::key::group_of;
use super::{LabelOrder, Numbering, number_label};
use crate::column::Column;

/// A key column with one element for each text. The texts are taken as they are, so none is trimmed.
pub fn keys_from_texts(texts: &[impl AsRef<str>]) -> Column {
    keys_from_cells(texts.iter().map(AsRef::as_ref), str::to_owned)
}

/// A key column whose labels are the shortest spellings of some numbers.
pub fn keys_from_numbers(numbers: &[f64]) -> Column {
    // Adding zero makes -0 into 0.
    let cells = numbers.iter().map(|&number| canonical_bits(number + 0.0));
    keys_from_cells(cells, |bits| number_label(f64::from_bits(bits)))
}

fn keys_from_cells<T: Copy + Eq + Hash>(
    cells: impl Iterator<Item = T>,
    label: impl Fn(T) -> String,
) -> Column {
    let mut codes = FxHashMap::default();
    let mut texts = Vec::new();
    let code_of = |cell| {
        *codes.entry(cell).or_insert_with(|| {
            texts.push(label(cell));
            (texts.len() - 1) as f64
        })
    };
    let elements: Vec<f64> = cells.map(code_of).collect();
    in_field_order(Column::from(elements).with_key_texts(texts))
}

/// Renumbers a column whose texts may be in any order, repeat or have no rows, as the categories of a data frame
/// may. It is not copied if it is in order already, or has no texts.
pub fn in_field_order(column: Column) -> Column {
    let Some(texts) = column.key_texts() else { return column };
    let mut occurs = vec![false; texts.len()];
    for code in column.iter().filter_map(|&element| group_of(element, texts.len())) {
        occurs[code] = true;
    }
    let codes: Vec<usize> = (0..texts.len()).filter(|&code| occurs[code]).collect();
    let occurring: Vec<&str> = codes.iter().map(|&code| texts[code].as_str()).collect();
    let Numbering { labels, groups } = Numbering::new(&occurring, LabelOrder::Field);
    if labels[..] == texts[..] {
        return column;
    }
    let mut group_of_code = vec![f64::NAN; texts.len()];
    for (code, group) in codes.into_iter().zip(groups) {
        group_of_code[code] = f64::from(group);
    }
    let renumbered =
        |&element: &f64| group_of(element, texts.len()).map_or(element, |code| group_of_code[code]);
    let elements: Vec<f64> = column.iter().map(renumbered).collect();
    Column::from(elements).with_key_texts(labels).with_width(column.width())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_key(column: &Column, groups: &[f64], labels: &[&str]) {
        assert_eq!(column[..], *groups);
        assert_eq!(column.key_texts().unwrap()[..], *labels);
    }

    #[test]
    fn texts_numbers_and_categories_are_numbered_as_a_field_is() {
        assert_key(&keys_from_texts(&["west", "East", "west"]), &[1.0, 0.0, 1.0], &["East", "west"]);
        assert_key(&keys_from_texts(&["10", "9", ""]), &[2.0, 1.0, 0.0], &["", "9", "10"]);
        assert_key(&keys_from_numbers(&[10.0, -0.0, 0.5, 0.0]), &[2.0, 0.0, 1.0, 0.0], &["0", "0.5", "10"]);
        let categories = ["low", "unused", "high", "low"].map(str::to_owned).to_vec();
        let column = Column::from(vec![0.0, 2.0, 3.0]).with_key_texts(categories);
        assert_key(&in_field_order(column), &[1.0, 0.0, 1.0], &["high", "low"]);
    }
}
