//! What a golden file holds, and how it is written. docs/verify.md defines the text; a change here needs a new
//! version.

use std::collections::BTreeMap;
use std::fmt;

use blake3::Hash;
use lanekeeper_lattice::Class;
use serde_json::Value;

use crate::printing::number;

pub(super) const HEADER: &str = "lanekeeper golden";
/// The most elements of one output that are written out.
const MAX_SAMPLES: u64 = 32;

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
    pub(super) program: Hash,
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
    pub(super) hash: Hash,
    /// The hash of every row's label, if the rows have labels.
    pub(super) labels_hash: Option<Hash>,
    pub(super) samples: Vec<Sample>,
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

/// A short output is written out whole. Of a long one, evenly spaced elements are, from the first to the last.
pub(super) fn sampled_indices(elements: u64) -> impl Iterator<Item = u64> {
    (0..elements.min(MAX_SAMPLES)).map(move |sample| {
        if elements <= MAX_SAMPLES {
            sample
        } else {
            (u128::from(sample) * u128::from(elements - 1) / u128::from(MAX_SAMPLES - 1)) as u64
        }
    })
}

impl fmt::Display for Golden {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{HEADER} {}", self.version as u8)?;
        writeln!(out, "program blake3:{}", self.program)?;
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

fn write_output(name: &str, output: &Stored, out: &mut fmt::Formatter<'_>) -> fmt::Result {
    write!(out, "output {name} {} {}", output.class, output.length)?;
    if output.width != 1 {
        write!(out, "x{}", output.width)?;
    }
    write!(out, " blake3:{}", output.hash)?;
    if let Some(hash) = output.labels_hash {
        write!(out, " labels blake3:{hash}")?;
    }
    writeln!(out)?;
    for sample in &output.samples {
        write!(out, "  {} {}", sample.index, number(sample.value))?;
        if !sample.label.is_empty() {
            write!(out, " {}", Value::from(sample.label.as_slice()))?;
        }
        writeln!(out)?;
    }
    Ok(())
}
