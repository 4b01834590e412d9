//! A text column as keys, numbered in the byte order of its distinct trimmed texts.

use std::collections::HashMap;

use csv::ByteRecord;

use super::{EMPTY_CELL, OUT_OF_MEMORY, header, push, text};
use crate::data::Column;

pub(super) struct Keys {
    name: String,
    missing: Option<f64>,
    /// Each distinct cell as the file spells it, numbered in the order of first sight.
    spellings: HashMap<Vec<u8>, usize>,
    /// The trimmed text of each spelling.
    texts: Vec<String>,
    /// Spellings' numbers, until [`Keys::finish`] turns them into keys in place.
    elements: Vec<f64>,
}

impl Keys {
    pub(super) fn new(name: &str, missing: Option<f64>) -> Self {
        let (spellings, texts, elements) = Default::default();
        Self { name: name.to_owned(), missing, spellings, texts, elements }
    }

    pub(super) fn push(&mut self, cell: &[u8], row: &ByteRecord) -> Result<(), String> {
        let spelling = match self.spellings.get(cell) {
            Some(&spelling) => spelling,
            None => self.add_spelling(cell, row)?,
        };
        push(&mut self.elements, spelling as f64)
    }

    fn add_spelling(&mut self, cell: &[u8], row: &ByteRecord) -> Result<usize, String> {
        let text = text::of_cell(cell);
        if text.is_empty() && self.missing.is_none() {
            return Err(EMPTY_CELL.to_owned());
        }
        let has_numbers = || row.iter().any(|cell| cell.trim_ascii().last().is_some_and(u8::is_ascii_digit));
        if row.len() > 1 && header::is_same_name(&text, &self.name) && !has_numbers() {
            return Err("this row looks like a second header; keep one".to_owned());
        }
        self.spellings.try_reserve(1).map_err(|_| OUT_OF_MEMORY)?;
        self.spellings.insert(cell.to_vec(), self.texts.len());
        push(&mut self.texts, text.into_owned())?;
        Ok(self.texts.len() - 1)
    }

    pub(super) fn finish(mut self) -> Column {
        drop(self.spellings);
        let mut sorted: Vec<(String, usize)> = self.texts.into_iter().zip(0..).collect();
        sorted.sort_unstable();
        let mut keys: Vec<f64> = vec![self.missing.unwrap_or_default(); sorted.len()];
        let mut distinct: Vec<String> = Vec::new();
        for (text, spelling) in sorted.into_iter().filter(|(text, _)| !text.is_empty()) {
            if distinct.last() != Some(&text) {
                distinct.push(text);
            }
            keys[spelling] = (distinct.len() - 1) as f64;
        }
        for element in &mut self.elements {
            *element = keys[*element as usize];
        }
        self.elements.shrink_to_fit();
        Column::of_keys(self.elements, distinct)
    }
}
