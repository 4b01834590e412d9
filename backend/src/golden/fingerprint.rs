//! Fingerprints of a program and of its inputs, kept apart so that a mismatch can say which changed.
//!
//! A program's is the hash of a listing that docs/verify.md defines. Stored files depend on every word of it.

use std::collections::BTreeMap;
use std::hash::Hash as Key;
use std::sync::Arc;

use blake3::Hash;
use lanekeeper_base::checksum::Checksum;
use lanekeeper_data::Column;
use lanekeeper_data::hashing::{Hasher, hash_labels};
use lanekeeper_lattice::NodeId;
use lanekeeper_lattice::operation::{Arrangement, LabelOp, Op, Selection, Statistic};
use lanekeeper_plan::program::Input;
use rustc_hash::FxHashMap;

use super::format::{Golden, InputHash, Version};
use crate::job::Job;

/// This is the hash that `@bless` takes of a column.
fn of_column(elements: &[f64]) -> Hash {
    bare_hash(Hasher::blake3().of_column(elements))
}

/// A matrix's hash covers its width, as its checksum does.
pub(super) fn of_output(output: &Column) -> Hash {
    bare_hash(Hasher::blake3().of_matrix(output))
}

pub(super) fn of_labels(labels: &[String]) -> Hash {
    let mut hasher = blake3::Hasher::new();
    hash_labels(&mut hasher, labels);
    hasher.finalize()
}

/// An input whose elements the job does not need is hashed as its numbers of rows and of groups. What is read of its labels is
/// covered by the operations that read them, which count as inputs too.
fn of_input(job: &Job, input: Input, version: Version) -> InputHash {
    let Some(column) = job.inputs.get(&input) else {
        let opened = job.opened(input);
        let counts: Vec<f64> =
            [opened.length].into_iter().chain(opened.groups).map(|count| count as f64).collect();
        return InputHash { hash: of_column(&counts), covers_labels: false };
    };
    let covers_labels = version != Version::One && column.key_texts().is_some();
    let hasher =
        if covers_labels { Hasher::blake3_with_labels(column.key_texts()) } else { Hasher::blake3() };
    InputHash { hash: bare_hash(hasher.of_matrix(column)), covers_labels }
}

/// The hash of what an operation on labels gave, if anything of it is needed: its elements, and a key's labels.
fn of_label_operation(job: &Job, node: NodeId) -> Option<InputHash> {
    let node = job.entry.checked.graph.canonical_key(node);
    let elements = job.inputs.get(&Input::Labelled(node));
    let Some(labels) = job.labels.get(&node) else {
        return Some(InputHash { hash: of_column(elements?), covers_labels: false });
    };
    let texts =
        (0..labels.group_count()).flat_map(|group| labels.of_group(group)).map(str::to_owned).collect();
    let checksum = Hasher::blake3_with_labels(Some(&texts)).of_column(elements.map_or(&[], |column| column));
    Some(InputHash { hash: bare_hash(checksum), covers_labels: true })
}

fn bare_hash(checksum: Checksum) -> Hash {
    match checksum {
        Checksum::Blake3(bytes) | Checksum::Blake3WithLabels(bytes) => bytes.into(),
        Checksum::Fnv(_) => unreachable!("the hasher is BLAKE3"),
    }
}

/// A golden file that has no outputs yet. Its inputs are hashed as `version` hashes them. Beside it is the node that
/// each input's name stands for.
pub(super) fn of_job(job: &Job, version: Version) -> (Golden, BTreeMap<String, NodeId>) {
    let checked = &*job.entry.checked;
    let parameters = job.entry.parameter_names();
    // Demands and opaque calls change no bits, so the listing leaves them out.
    let computing = |node| checked.graph.passed_through(node);
    let mut nodes = Numbering::default();
    let mut loops = Numbering::default();
    let mut files = Numbering::default();
    let mut label_operations = Numbering::default();
    let mut listing = blake3::Hasher::new();
    let mut inputs = BTreeMap::new();
    let mut input_nodes = BTreeMap::new();
    let mut world = None;
    for (name, node) in job.entry.outputs().into_iter().collect::<BTreeMap<_, _>>() {
        listing.update(format!("output {name} {}\n", nodes.number(computing(node))).as_bytes());
    }
    let mut listed = 0;
    while let Some(&node) = nodes.in_order.get(listed) {
        let mut input = |name: String, input: Input| {
            let words = format!("input {name}");
            input_nodes.insert(name.clone(), node);
            inputs.insert(name, of_input(job, input, version));
            words
        };
        let mut line = match checked[node].op {
            Op::Constant(bits) | Op::LiteralSize(bits) => format!("number {bits:016x}"),
            Op::Column(index) => format!("column {}", of_column(&checked.graph.columns[index as usize])),
            Op::Parameter(slot) => input(parameters[slot as usize].clone(), Input::Parameter(slot)),
            Op::FileSource(index) => input(format!("file#{}", files.number(index)), Input::File(index)),
            Op::CountedSource => {
                world = Some(job.world);
                "source".to_owned()
            }
            Op::Generate(generator) => generator.name().to_owned(),
            Op::Map(operation) => operation.name().to_owned(),
            Op::Reduce { kernel, .. } => kernel.name().to_owned(),
            Op::Extreme(extreme) => extreme.name().to_owned(),
            Op::Gather => "gather".to_owned(),
            Op::Shift => "shift".to_owned(),
            Op::Len => "len".to_owned(),
            Op::Groups => "groups".to_owned(),
            Op::Labels(op) => {
                let name = format!("labels#{}", label_operations.number(node));
                input_nodes.insert(name.clone(), node);
                inputs.extend(of_label_operation(job, node).map(|hash| (name, hash)));
                label_words(op, &checked.graph.texts)
            }
            Op::CommonLen => "common_len".to_owned(),
            Op::Width => "width".to_owned(),
            Op::Arrange(arrangement) => arrangement_word(arrangement).to_owned(),
            Op::Product { kernel, .. } => format!("matmul {}", kernel.name()),
            Op::Statistic(statistic, selection) => statistic_words(statistic, selection),
            Op::Sort => "sort".to_owned(),
            Op::ArgSort => "argsort".to_owned(),
            Op::Solve => "solve".to_owned(),
            Op::Recurrence(index) => match checked.graph.loops[index as usize].times {
                Some(times) => format!("iterate {} {times}", loops.number(index)),
                // The number of ticks is then one of the operands.
                None => format!("iterate {} computed", loops.number(index)),
            },
            Op::History(index) => format!("history {}", loops.number(index)),
            Op::Tick(index) => format!("tick {}", loops.number(index)),
            Op::Demand(_) | Op::Opaque | Op::Unknown => {
                unreachable!("an accepted program computes each listed node")
            }
        };
        for &operand in checked.graph.inputs(node).iter() {
            line += &format!(" {}", nodes.number(computing(operand)));
        }
        listing.update(line.as_bytes()).update(b"\n");
        listed += 1;
    }
    let golden = Golden {
        version,
        program: Some(listing.finalize()),
        invocation: None,
        inputs,
        world,
        outputs: BTreeMap::new(),
    };
    (golden, input_nodes)
}

fn label_words(op: LabelOp, texts: &[Arc<str>]) -> String {
    match op {
        LabelOp::Key => "key".to_owned(),
        LabelOp::Equals(text) => format!("has_label {}", blake3::hash(texts[text as usize].as_bytes())),
        LabelOp::MatchingRows { by_groups, has_fill } => {
            let groups = if by_groups { " groups" } else { "" };
            let fill = if has_fill { " fill" } else { "" };
            format!("matching_rows{groups}{fill}")
        }
    }
}

fn arrangement_word(arrangement: Arrangement) -> &'static str {
    match arrangement {
        Arrangement::Transpose => "transpose",
        Arrangement::Reshape => "reshape",
        Arrangement::Windows => "windows",
        Arrangement::Beside => "beside",
    }
}

fn statistic_words(statistic: Statistic, selection: Selection) -> String {
    let name = match statistic {
        Statistic::Count => "count",
        Statistic::RoundedMean => "fmean",
        Statistic::Extreme(extreme) => extreme.name(),
        Statistic::Quantile => "quantile",
        Statistic::RunningSum => "scan",
    };
    let mask = if selection.masked { " where" } else { "" };
    let key = if selection.keyed { " key" } else { "" };
    format!("statistic {name}{mask}{key}")
}

/// Numbers things from 0 as they are first mentioned, so that no id of the checker's reaches a file.
#[derive(Default)]
struct Numbering<T> {
    numbers: FxHashMap<T, usize>,
    in_order: Vec<T>,
}

impl<T: Copy + Eq + Key> Numbering<T> {
    fn number(&mut self, thing: T) -> usize {
        *self.numbers.entry(thing).or_insert_with(|| {
            self.in_order.push(thing);
            self.in_order.len() - 1
        })
    }
}
