//! Adjacency lists packed into two arrays.

/// A list of numbers for each row, such as the successors of each vertex of a graph.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Adjacency {
    /// Where each row starts in `entries`. The rows after the last of these are empty.
    starts: Vec<u32>,
    entries: Vec<u32>,
}

impl Adjacency {
    /// Each row keeps its entries in the order that `pairs` gives them.
    pub fn new(rows: usize, pairs: &[(u32, u32)]) -> Self {
        let mut starts = vec![0u32; rows + 2];
        for &(row, _) in pairs {
            starts[row as usize + 2] += 1;
        }
        for row in 2..starts.len() {
            starts[row] += starts[row - 1];
        }
        // Filling moves each row's cursor from its start to its end, which is the next row's start.
        let mut entries = vec![0; pairs.len()];
        for &(row, entry) in pairs {
            let cursor = &mut starts[row as usize + 1];
            entries[*cursor as usize] = entry;
            *cursor += 1;
        }
        Self { starts, entries }
    }

    /// Empty lists, for [`Adjacency::push`] to fill.
    pub(super) fn with_capacity(rows: usize, entries: usize) -> Self {
        Self { starts: Vec::with_capacity(rows), entries: Vec::with_capacity(entries) }
    }

    /// Adds an entry to a row. No later row may have an entry yet.
    #[inline]
    pub(super) fn push(&mut self, row: usize, entry: u32) {
        debug_assert!(self.starts.len() <= row + 1, "rows are filled in order");
        self.starts.resize(row + 1, self.entries.len() as u32);
        self.entries.push(entry);
    }

    #[inline]
    pub fn row(&self, row: usize) -> &[u32] {
        let start = |row: usize| self.starts.get(row).map_or(self.entries.len(), |&start| start as usize);
        &self.entries[start(row)..start(row + 1)]
    }
}
