//! A text column as keys, numbered in the byte order of its distinct trimmed texts.

use std::collections::HashMap;

use super::problem::TableProblem;
use super::{push, text};
use crate::column::Column;
use crate::names::folded;

pub(super) struct Keys {
    folded_name: String,
    missing: Option<f64>,
    /// Each distinct cell as the file spells it, numbered in the order of first sight.
    spellings: HashMap<Vec<u8>, usize>,
    /// The trimmed text of each spelling.
    texts: Vec<String>,
    /// Each row holds the number of its spelling, until [`Keys::finish`] turns that into a key in place.
    elements: Vec<f64>,
}

impl Keys {
    pub(super) fn new(name: &str, missing: Option<f64>) -> Self {
        Self {
            folded_name: folded(name),
            missing,
            spellings: HashMap::new(),
            texts: Vec::new(),
            elements: Vec::new(),
        }
    }

    /// `could_be_header` is asked about the cell's row if the cell repeats the column's name.
    pub(super) fn push(
        &mut self,
        cell: &[u8],
        could_be_header: impl Fn() -> bool,
    ) -> Result<(), TableProblem> {
        let spelling = match self.spellings.get(cell) {
            Some(&spelling) => spelling,
            None => self.add_spelling(cell, could_be_header)?,
        };
        push(&mut self.elements, spelling as f64)
    }

    fn add_spelling(
        &mut self,
        cell: &[u8],
        could_be_header: impl Fn() -> bool,
    ) -> Result<usize, TableProblem> {
        let text = text::of_cell(cell);
        if text.is_empty() && self.missing.is_none() {
            return Err(TableProblem::EmptyCell);
        }
        if folded(&text) == self.folded_name && could_be_header() {
            return Err(TableProblem::SecondHeader);
        }
        self.spellings.try_reserve(1).map_err(|_| TableProblem::OutOfMemory)?;
        self.spellings.insert(cell.to_vec(), self.texts.len());
        push(&mut self.texts, text.into_owned())?;
        Ok(self.texts.len() - 1)
    }

    pub(super) fn finish(mut self) -> Column {
        drop(self.spellings);
        let mut sorted: Vec<(String, usize)> = self.texts.into_iter().zip(0..).collect();
        sorted.sort_unstable();
        // The key of each spelling. An empty cell keeps the `missing:` number.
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
        Column::from(self.elements).with_key_texts(distinct)
    }
}
