//! Finds the rows that a `lookup` takes: for each sought label, the one row that has it.

use rustc_hash::FxHashMap;

use super::key::{group_of, rewrite_rows};
use super::{Key, LabelPart, Labels};
use crate::column::Column;
use crate::memory::OutOfMemory;

/// What stands for the row of a label that is lacking. No row has this index, so a `gather` takes its `fill:`.
const NO_ROW: f64 = -1.0;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MatchingError {
    /// Two rows that are looked in have one label.
    Repeated {
        label: Vec<String>,
        rows: [usize; 2],
    },
    /// No row has the label that this row seeks. The label is empty if the row has none.
    Lacking {
        label: Vec<String>,
        row: usize,
    },
    OutOfMemory(OutOfMemory),
}

impl Key {
    /// For each row of `sought`, whose labels must have as many parts, the row of this key with the same label.
    /// Where there is none, this gives -1 if `may_lack`, and otherwise fails.
    pub fn matching_rows(
        &self,
        sought: Self,
        may_lack: bool,
        threads: usize,
    ) -> Result<Column, MatchingError> {
        let own_rows = self.row_of_each_group()?;
        let matches = matching_groups(&self.labels, &sought.labels);
        let rows: Vec<f64> = matches.map(|group| group.map_or(NO_ROW, |group| own_rows[group])).collect();
        let row_for = |element: f64| group_of(element, rows.len()).map_or(NO_ROW, |group| rows[group]);
        if !may_lack && let Some(row) = sought.groups.iter().position(|&element| row_for(element) == NO_ROW) {
            return Err(MatchingError::Lacking { label: sought.label_in(row), row });
        }
        let find_rows = |_, piece: &mut [f64]| {
            for element in piece {
                *element = row_for(*element);
            }
        };
        rewrite_rows(sought.groups, threads, find_rows).map_err(MatchingError::OutOfMemory)
    }

    fn row_of_each_group(&self) -> Result<Vec<f64>, MatchingError> {
        let mut rows = vec![NO_ROW; self.labels.group_count()];
        for (row, &element) in self.groups.iter().enumerate() {
            let Some(group) = group_of(element, rows.len()) else { continue };
            if rows[group] != NO_ROW {
                return Err(MatchingError::Repeated {
                    label: self.label_in(row),
                    rows: [rows[group] as usize, row],
                });
            }
            rows[group] = row as f64;
        }
        Ok(rows)
    }

    fn label_in(&self, row: usize) -> Vec<String> {
        let group = group_of(self.groups[row], self.labels.group_count());
        group.into_iter().flat_map(|group| self.labels.of_group(group)).map(str::to_owned).collect()
    }
}

/// For each group of `sought`, the group of `known` that has the same label.
fn matching_groups<'a>(known: &'a Labels, sought: &'a Labels) -> impl Iterator<Item = Option<usize>> + 'a {
    let texts: Vec<_> =
        known.parts.iter().zip(&sought.parts).map(|(known, sought)| matching_texts(known, sought)).collect();
    (0..sought.group_count()).map(move |group| {
        // The groups are sorted by each part in turn, so each part narrows a range of them.
        let mut range = 0..known.group_count();
        for ((known, sought), texts) in known.parts.iter().zip(&sought.parts).zip(&texts) {
            let text = texts[sought.text_of_group[group] as usize]?;
            let candidates = &known.text_of_group[range.clone()];
            let start = range.start + candidates.partition_point(|&other| other < text);
            let end = range.start + candidates.partition_point(|&other| other <= text);
            range = start..end;
        }
        range.next()
    })
}

/// For each text of `sought`, its index among those of `known`. The two may be in different orders.
fn matching_texts(known: &LabelPart, sought: &LabelPart) -> Vec<Option<u32>> {
    let indices: FxHashMap<&str, u32> = known.texts.iter().map(String::as_str).zip(0..).collect();
    sought.texts.iter().map(|text| indices.get(text.as_str()).copied()).collect()
}
