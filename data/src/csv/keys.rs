//! A text column as keys, numbered in the order of its distinct trimmed texts.

use std::borrow::Cow;

use lanekeeper_base::source::FileSource;

use super::problem::TableProblem;
use super::spellings::Spellings;
use super::{push, text};
use crate::column::Column;
use crate::labels::{LabelOrder, Numbering};
use crate::names::folded_characters;

pub(super) struct Keys<'a> {
    source: &'a FileSource,
    spellings: Spellings,
    /// For each spelling, whether it is the name of the column.
    is_name: Vec<bool>,
    /// Each row holds the number of its spelling, until [`Keys::finish`] turns that into a key in place.
    pub(super) elements: Vec<f64>,
}

impl<'a> Keys<'a> {
    pub(super) fn new(source: &'a FileSource) -> Self {
        Self { source, spellings: Spellings::default(), is_name: Vec::new(), elements: Vec::new() }
    }

    /// Adds a cell, and says whether it repeats the column's name.
    #[inline]
    pub(super) fn push(&mut self, cell: &[u8]) -> Result<bool, TableProblem> {
        let spelling = self.spellings.number(cell)?;
        if spelling == self.is_name.len() {
            self.look_at_new_spelling(cell)?;
        }
        push(&mut self.elements, f64::from(spelling as u32))?;
        Ok(self.is_name[spelling])
    }

    fn look_at_new_spelling(&mut self, cell: &[u8]) -> Result<(), TableProblem> {
        let text = text::of_cell(cell);
        if text.is_empty() && self.source.is_key() && self.source.options.missing.is_none() {
            return Err(TableProblem::EmptyCell);
        }
        let name = self.source.column.as_deref().unwrap_or_default();
        push(&mut self.is_name, folded_characters(&text).eq(folded_characters(name)))
    }

    /// Adds the cells of the rows that come next.
    pub(super) fn append(&mut self, next: &Self) -> Result<(), TableProblem> {
        let mut renumbered = Vec::with_capacity(next.spellings.len());
        for (cell, &is_name) in next.spellings.iter().zip(&next.is_name) {
            let spelling = self.spellings.number(cell)?;
            if spelling == self.is_name.len() {
                push(&mut self.is_name, is_name)?;
            }
            renumbered.push(spelling as f64);
        }
        self.elements.try_reserve(next.elements.len()).map_err(|_| TableProblem::OutOfMemory)?;
        self.elements.extend(next.elements.iter().map(|&spelling| renumbered[spelling as u32 as usize]));
        Ok(())
    }

    pub(super) fn finish(mut self) -> Column {
        let texts: Vec<Cow<str>> = self.spellings.iter().map(text::of_cell).collect();
        let order = if self.source.is_key() { LabelOrder::Bytes } else { LabelOrder::Field };
        let Numbering { mut labels, groups } = Numbering::new(&texts, order);
        let mut keys: Vec<f64> = groups.into_iter().map(f64::from).collect();
        // With `as: key` an empty cell has no label, and keeps the `missing:` number.
        if self.source.is_key() && labels[0].is_empty() {
            labels.remove(0);
            let missing = self.source.options.missing.map_or(0.0, f64::from_bits);
            for key in &mut keys {
                *key = if *key == 0.0 { missing } else { *key - 1.0 };
            }
        }
        for element in &mut self.elements {
            *element = keys[*element as u32 as usize];
        }
        self.elements.shrink_to_fit();
        Column::from(self.elements).with_key_texts(labels)
    }
}
