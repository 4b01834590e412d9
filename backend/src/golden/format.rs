//! What a golden file holds, and how it is written. docs/verify.md defines the text; a change here needs a new
//! version.

use std::collections::BTreeMap;
use std::fmt;

use blake3::Hash;
use lanekeeper_lattice::Class;
use serde_json::Value;

use super::array::ArrayType;
use crate::printing::{escaped_json, number};

pub(super) const HEADER: &str = "lanekeeper golden";
/// The most elements of one output that are written out.
const MAX_SAMPLES: u64 = 32;
/// An output with labels is written out whole up to here, since only then can a group that is new be named.
const MAX_WHOLE_LABELLED: u64 = 1000;
/// The same for a value without a program, of which a failing test should name the element that moved.
const MAX_WHOLE_VALUE: u64 = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Version {
    /// It has no labels, widths, entry or arguments.
    One = 1,
    Two = 2,
}

impl Version {
    pub(super) const LATEST: Self = Self::Two;
}

#[derive(Clone, Debug)]
pub struct Golden {
    pub(super) version: Version,
    /// `None` in a file of [values](super::settle_values).
    pub(super) program: Option<Hash>,
    pub(super) invocation: Option<Invocation>,
    pub(super) inputs: BTreeMap<String, InputHash>,
    /// `None` if the outputs read no `source(count:)`.
    pub(super) world: Option<u64>,
    pub(super) outputs: BTreeMap<String, Stored>,
}

/// What was typed, so that the run can be repeated. It decides no comparison.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invocation {
    pub entry: String,
    /// Each `NAME=VALUE`. They are sorted, since their order means nothing.
    pub arguments: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct InputHash {
    pub(super) hash: Hash,
    pub(super) covers_labels: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Stored {
    pub(super) class: Class,
    /// The number of rows.
    pub(super) length: u64,
    /// A column has width 1. The length times the width fits in 64 bits.
    pub(super) width: u64,
    /// If the value is an array, this is what its rows and its width stand for.
    pub(super) array: Option<ArrayType>,
    pub(super) hash: Hash,
    /// The hash of every row's label, if the rows have labels.
    pub(super) labels_hash: Option<Hash>,
    pub(super) samples: Vec<Sample>,
}

impl Stored {
    pub(super) fn is_whole(&self) -> bool {
        self.samples.len() as u64 == self.length * self.width
    }
}

/// An element that is written out.
#[derive(Clone, Debug)]
pub(super) struct Sample {
    /// The elements are counted row by row, so in a column this is the row.
    pub(super) index: u64,
    pub(super) value: f64,
    /// The label of its row, with one text for each part of the key. It is empty if the rows have none.
    pub(super) label: Vec<String>,
}

impl Golden {
    /// A short output is written out whole. Of a long one, evenly spaced elements are, from the first to the last.
    pub(super) fn sampled_indices(
        &self,
        elements: u64,
        has_labels: bool,
    ) -> impl Iterator<Item = u64> + use<> {
        let max_whole = match self.program {
            None => MAX_WHOLE_VALUE,
            Some(_) if has_labels => MAX_WHOLE_LABELLED,
            Some(_) => MAX_SAMPLES,
        };
        let is_whole = elements <= max_whole;
        let samples = if is_whole { elements } else { MAX_SAMPLES };
        (0..samples).map(move |sample| {
            if is_whole {
                sample
            } else {
                (u128::from(sample) * u128::from(elements - 1) / u128::from(MAX_SAMPLES - 1)) as u64
            }
        })
    }
}

impl fmt::Display for Golden {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{HEADER} {}", self.version as u8)?;
        match self.program {
            Some(program) => writeln!(out, "program blake3:{program}")?,
            None => writeln!(out, "values")?,
        }
        if let Some(invocation) = &self.invocation {
            writeln!(out, "entry {}", invocation.entry)?;
            for argument in &invocation.arguments {
                writeln!(out, "arg {}", Value::from(argument.as_str()))?;
            }
        }
        if let Some(world) = self.world {
            writeln!(out, "world {world}")?;
        }
        for (name, input) in &self.inputs {
            let form = if input.covers_labels { "blake3+labels" } else { "blake3" };
            writeln!(out, "input {name} {form}:{}", input.hash)?;
        }
        for (name, output) in &self.outputs {
            write_output(name, output, out)?;
        }
        writeln!(out, "end")
    }
}

/// Whether a name is written without quotes.
pub(super) fn is_plain_name(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.#".contains(&byte))
}

fn write_output(name: &str, output: &Stored, out: &mut fmt::Formatter<'_>) -> fmt::Result {
    if is_plain_name(name) {
        write!(out, "output {name}")?;
    } else {
        // With its blanks escaped too, the name stays one word.
        write!(out, "output {}", escaped_json(&Value::from(name)).replace(' ', "\\u0020"))?;
    }
    write!(out, " {} ", output.class)?;
    match &output.array {
        Some(array) => write!(out, "{array}")?,
        None if output.width == 1 => write!(out, "{}", output.length)?,
        None => write!(out, "{}x{}", output.length, output.width)?,
    }
    write!(out, " blake3:{}", output.hash)?;
    if let Some(hash) = output.labels_hash {
        write!(out, " labels blake3:{hash}")?;
    }
    writeln!(out)?;
    for sample in &output.samples {
        write!(out, "  {} {}", sample.index, number(sample.value))?;
        if !sample.label.is_empty() {
            write!(out, " {}", escaped_json(&Value::from(sample.label.as_slice())))?;
        }
        writeln!(out)?;
    }
    Ok(())
}
