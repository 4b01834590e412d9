//! Adjacency lists packed into two arrays.

/// A list of numbers for each row, such as the successors of each vertex of a graph.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Adjacency {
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

    pub fn row(&self, row: usize) -> &[u32] {
        &self.entries[self.starts[row] as usize..self.starts[row + 1] as usize]
    }
}
