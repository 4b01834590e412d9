//! Writes outputs as a CSV file, in which no label is run as a formula.

use std::io::{self, Write};

use super::columns::{Cells, OutputTable};

/// A column that is shorter than the longest ends in empty cells.
pub(super) fn write(out: &mut dyn Write, table: &OutputTable) -> io::Result<()> {
    let separator = |index: usize| if index == 0 { "" } else { "," };
    for (index, column) in table.columns.iter().enumerate() {
        write!(out, "{}{}", separator(index), text_cell(&column.name, index))?;
    }
    writeln!(out)?;
    let lengths: Vec<usize> = table.columns.iter().map(|column| column.cells.len()).collect();
    for row in 0..table.rows {
        for (index, column) in table.columns.iter().enumerate() {
            out.write_all(separator(index).as_bytes())?;
            if row >= lengths[index] {
                continue;
            }
            match column.cells {
                Cells::Labels(part) => write!(out, "{}", text_cell(part.text(row), index))?,
                // These are the shortest digits that read back to the same bits. A whole number keeps its
                // `.0`, or a reader that guesses types from the first rows would round the later ones.
                Cells::Numbers { output, column } => write!(out, "{:?}", output.element(row, column))?,
            }
        }
        writeln!(out)?;
    }
    Ok(())
}

/// Besides a comma, these end a cell in some spreadsheet's settings.
const OTHER_SEPARATORS: [char; 5] = [';', '\t', '|', '\r', '\n'];

/// A cell that no spreadsheet runs as a formula, whichever separator it splits at.
fn text_cell(text: &str, column: usize) -> String {
    // A quote counts only at the start of a cell. For a spreadsheet that does not split at commas, that is
    // so in the first column alone, and in the others each piece of the text may become a cell.
    let cell: String = if column == 0 {
        escape_formula(text)
    } else {
        text.split_inclusive(OTHER_SEPARATORS).map(escape_formula).collect()
    };
    // Quotes tell the empty label from the end of a short column.
    if cell.is_empty() || cell.contains([',', '"']) || cell.contains(OTHER_SEPARATORS) {
        format!("\"{}\"", cell.replace('"', "\"\""))
    } else {
        cell
    }
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula.
fn escape_formula(text: &str) -> String {
    let start = text.trim_start_matches(|character: char| character.is_whitespace() || character == '"');
    let is_formula =
        start.starts_with(['=', '+', '-', '@']) && start.len() > 1 && start.parse::<f64>().is_err();
    if is_formula { format!("'{text}") } else { text.to_owned() }
}
