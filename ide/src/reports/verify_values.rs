//! How the parts of a verification's report show values, their differences and their places.

use lanekeeper_backend::verify::{ElementPosition, OutputFinding};
use lanekeeper_base::number::canonical_bits;
use lanekeeper_plan::entry::Location;
use serde_json::{Value, json};

/// A relative difference to two digits, as in `0.87` or `2.2e-16`.
pub(super) fn relative_words(relative: f64) -> String {
    let scientific = format!("{relative:.1e}");
    match scientific.parse::<f64>() {
        Ok(rounded) if rounded >= 0.001 => rounded.to_string(),
        _ => scientific,
    }
}

/// Words to put after a value. They are empty if the output has only that one.
pub(super) fn position_words(finding: &OutputFinding, position: ElementPosition) -> String {
    match finding.output.elements.len() {
        1 => String::new(),
        _ => format!(" in {position} (counting from 0)"),
    }
}

pub(super) fn bits_json(values: [f64; 2]) -> Value {
    json!(values.map(|value| format!("{:#018x}", canonical_bits(value))))
}

pub(super) fn place_json(location: &Location) -> Value {
    let start = location.start();
    json!({"path": location.file.path.to_string_lossy(), "line": start.line, "column": start.column})
}
