//! Golden files of named values that no `.lane` entry is known to have computed, such as those of a Python test.

use std::collections::BTreeMap;
use std::path::Path;

use lanekeeper_data::Column;
use lanekeeper_lattice::Class;

use super::array::ArrayType;
use super::format::{Golden, Stored, Version};
use super::{Comparison, GoldenAction, GoldenError, GoldenOutcome, file};
use crate::job::Output;

/// A value to store or compare.
pub struct NamedValue {
    output: Output,
    /// `None` for the output of a program, which has only rows and a width.
    array: Option<ArrayType>,
}

#[derive(Debug, thiserror::Error)]
pub enum GoldenValuesError {
    #[error(
        "a golden file cannot hold `{name}`, which is approx. \
         Demand `replay` of it, or give the reduction that it depends on an `order:`."
    )]
    Approx { name: String },

    #[error("there are no values for a golden file to hold")]
    NoValues,

    #[error("a golden file cannot hold two values named `{name}`")]
    RepeatedName { name: String },

    #[error("a value's name must be printable and not empty, but one is {name:?}")]
    BadName { name: String },

    #[error(transparent)]
    File(#[from] GoldenError),
}

impl NamedValue {
    /// An array with its elements in C order. To store it is to claim that it is `replay`.
    pub fn array(name: &str, elements: Column, array: ArrayType) -> Self {
        assert_eq!(array.element_count(), Some(elements.len() as u64), "the shape is that of the elements");
        let elements = elements.with_width(array.width() as usize);
        let output =
            Output { name: name.to_owned(), class: Class::Replay, elements, labels: None, csv_labels: None };
        Self { output, array: Some(array) }
    }
}

impl From<Output> for NamedValue {
    fn from(output: Output) -> Self {
        Self { output, array: None }
    }
}

/// Whether a text can name a value. Reports show names, so none may steer a terminal.
pub(super) fn is_value_name(text: &str) -> bool {
    !text.is_empty() && !text.contains(char::is_control)
}

/// Compares the values with the golden file at `path` or, with `update`, writes them to it.
pub fn settle_values(
    path: &Path,
    update: bool,
    values: &[NamedValue],
) -> Result<GoldenOutcome, GoldenValuesError> {
    let _span = tracing::debug_span!("golden", path = %path.display()).entered();
    let now = of_values(values)?;
    let action = match file::open(path, update)? {
        Some(stored) => {
            GoldenAction::Compared(Comparison::new(&stored, &now, values.iter().map(|value| &value.output)))
        }
        None => {
            file::write(path, &now)?;
            GoldenAction::Written
        }
    };
    Ok(GoldenOutcome { path: path.to_owned(), action })
}

fn of_values(values: &[NamedValue]) -> Result<Golden, GoldenValuesError> {
    if values.is_empty() {
        return Err(GoldenValuesError::NoValues);
    }
    let mut golden = Golden {
        version: Version::LATEST,
        program: None,
        invocation: None,
        inputs: BTreeMap::new(),
        world: None,
        outputs: BTreeMap::new(),
    };
    for NamedValue { output, array } in values {
        let name = output.name.clone();
        if !is_value_name(&name) {
            return Err(GoldenValuesError::BadName { name });
        }
        if output.class == Class::Approx {
            return Err(GoldenValuesError::Approx { name });
        }
        let stored = Stored { array: array.clone(), ..Stored::new(output, &golden) };
        if golden.outputs.insert(name.clone(), stored).is_some() {
            return Err(GoldenValuesError::RepeatedName { name });
        }
    }
    Ok(golden)
}
