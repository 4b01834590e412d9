//! What a golden file holds, and how it is written. docs/verify.md defines the text; a change here needs a new
//! version.

use std::collections::BTreeMap;
use std::fmt;

use blake3::Hash;
use lanekeeper_lattice::Class;
use serde_json::Value;

use crate::printing::{escaped_json, number};

pub(super) const HEADER: &str = "lanekeeper golden";
/// The most elements of one output that are written out.
const MAX_SAMPLES: u64 = 32;
/// An output with labels is written out whole up to here, since only then can a group that is new be named.
const MAX_WHOLE_LABELLED: u64 = 1000;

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

/// A short output is written out whole. Of a long one, evenly spaced elements are, from the first to the last.
pub(super) fn sampled_indices(elements: u64, has_labels: bool) -> impl Iterator<Item = u64> {
    let is_whole = elements <= if has_labels { MAX_WHOLE_LABELLED } else { MAX_SAMPLES };
    let samples = if is_whole { elements } else { MAX_SAMPLES };
    (0..samples).map(move |sample| {
        if is_whole {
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
            write!(out, " {}", escaped_json(&Value::from(sample.label.as_slice())))?;
        }
        writeln!(out)?;
    }
    Ok(())
}
