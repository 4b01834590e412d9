//! Results as HTML tables, for notebooks. They hold the rows and columns that the text tables do.

use super::table::{self, Padded};
use crate::job::Output;

pub fn html(outputs: &[Output]) -> String {
    let mut html = String::new();
    for outputs in table::with_same_rows(outputs) {
        html += "<table>\n";
        if outputs.iter().all(|output| table::is_scalar(output)) {
            for output in &outputs {
                let value = table::shortest(output.elements[0]);
                html += &row("td", [&output.name, output.class.name(), &value]);
            }
        } else {
            let (row_names, values) = table::columns(&outputs);
            let columns: Vec<&Padded> = row_names.iter().chain(&values).collect();
            let line = |tag, index: usize| row(tag, columns.iter().map(|column| column.cells[index].trim()));
            html.extend((0..Padded::RULE).map(|index| line("th", index)));
            html.extend((Padded::RULE + 1..columns[0].cells.len()).map(|index| line("td", index)));
        }
        html += "</table>\n";
        html.extend(
            table::shortening_notes(&outputs).iter().map(|note| format!("<p>{}</p>\n", escaped(note))),
        );
    }
    html
}

fn row<'a>(tag: &str, cells: impl IntoIterator<Item = &'a str>) -> String {
    let cells: String = cells.into_iter().map(|cell| format!("<{tag}>{}</{tag}>", escaped(cell))).collect();
    format!("<tr>{cells}</tr>\n")
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
