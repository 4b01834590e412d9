//! What earlier rows show about how later ones are read.

use lanekeeper_base::source::FileSource;

use super::header::Header;
use super::numbers::Notation;
use super::row_signs::{could_be_header, repeats_header};
use super::rows::Row;

/// All that the rows so far have shown which bears on how the next one is read. It seldom changes.
#[derive(Clone, PartialEq)]
pub(super) struct Learned {
    /// The number of cells in the first row of data.
    pub(super) first_length: Option<usize>,
    /// The first empty line that was left out of a file of one column.
    pub(super) empty_line: Option<u64>,
    /// There is one for each source, though a key makes no use of it.
    pub(super) notations: Vec<Notation>,
    /// The cells that spell the name of a key's column and were first met in a row of data, with their source.
    names_in_data: Vec<(usize, Vec<u8>)>,
}

impl Learned {
    pub(super) fn new(sources: &[&FileSource]) -> Self {
        let notations = sources.iter().map(|source| Notation::new(source.options.decimal)).collect();
        Self { first_length: None, empty_line: None, notations, names_in_data: Vec::new() }
    }

    /// Whether a row is a header, given that its cell for the source with this index spells the column's name.
    #[cold]
    pub(super) fn is_header(
        &mut self,
        row: &Row,
        header: &Header,
        source: &FileSource,
        index: usize,
    ) -> bool {
        if source.is_field() {
            return repeats_header(row, header);
        }
        let name = (index, row.cell(header.positions[index]).to_vec());
        if !self.names_in_data.contains(&name) {
            if could_be_header(row, header) {
                return true;
            }
            self.names_in_data.push(name);
        }
        false
    }
}
