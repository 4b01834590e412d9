//! Computes `key`, comparisons with a text and the rows that a `lookup` takes. Each becomes one more input.
//!
//! Keys and comparisons come before the program, whose lengths need their rows and groups. Lookups come after it,
//! since only the program knows which values are per group.

use std::sync::Arc;

use lanekeeper_data::labels::{CombiningError, Key, Labels, MatchingError};
use lanekeeper_data::memory::OutOfMemory;
use lanekeeper_data::{Column, ReadContext};
use lanekeeper_lattice::NodeId;
use lanekeeper_lattice::graph::{Graph, Site};
use lanekeeper_lattice::operation::{LabelOp, Op, Role};
use lanekeeper_plan::entry::Entry;
use lanekeeper_plan::program::{Input, Opened, Program};
use rustc_hash::{FxHashMap, FxHashSet};

use super::inputs::OpenInputs;
use super::needs::Need;
use super::uses::Uses;
use crate::failure::{Failure, LabelFault, LabelOperand, WhyNoLabels};

/// A fault, with the call that has it. A key's fault is passed on to all that read the key.
#[derive(Clone)]
struct PlacedFault {
    site: Site,
    fault: Box<LabelFault>,
}

impl From<PlacedFault> for Failure {
    fn from(PlacedFault { site, fault }: PlacedFault) -> Self {
        Self::Labels { site, fault }
    }
}

/// Every node here is a [canonical key](Graph::canonical_key), so equal keys are computed once.
pub(super) struct Labelling<'a> {
    entry: &'a Entry,
    graph: &'a Graph,
    uses: &'a Uses,
    context: ReadContext<'a>,
    /// The distinct operations on labels, in build order, each with the first node that is written for it.
    operations: Vec<(NodeId, LabelOp)>,
    /// How much of each operation's result is needed.
    needs: FxHashMap<NodeId, Need>,
    /// The keys and table fields that some operation has yet to read.
    keys: FxHashMap<NodeId, Key>,
    /// How many times each is yet to be read. Its last reader takes it, and can then reuse its memory.
    reads_left: FxHashMap<NodeId, usize>,
    faults: FxHashMap<NodeId, PlacedFault>,
    /// The labels of each key.
    labels: FxHashMap<NodeId, Arc<Labels>>,
}

impl<'a> Labelling<'a> {
    pub(super) fn new(
        entry: &'a Entry,
        uses: &'a Uses,
        inputs: &mut OpenInputs,
        context: ReadContext<'a>,
    ) -> Self {
        let graph = &entry.checked.graph;
        let mut operations = Vec::new();
        let mut needs = FxHashMap::default();
        let mut reads_left = FxHashMap::default();
        let mut seen = FxHashSet::default();
        for &node in &uses.nodes {
            let Op::Labels(op) = graph[node].op else { continue };
            let canonical = graph.canonical_key(node);
            let need = needs.entry(canonical).or_insert(Need::Nothing);
            *need = uses.need(node).max(*need);
            if seen.insert(canonical) {
                operations.push((node, op));
                for &operand in graph[node].operands.iter() {
                    *reads_left.entry(graph.canonical_key(operand)).or_insert(0) += 1;
                }
            }
        }
        let mut keys = std::mem::take(&mut inputs.keys);
        let is_key =
            |node| Input::read_by(graph, node).is_some_and(|input| inputs.opened[&input].groups.is_some());
        let labels = keys
            .iter()
            .filter(|&(&node, _)| is_key(node))
            .map(|(&node, key)| (node, key.labels.clone()))
            .collect();
        keys.retain(|node, _| reads_left.contains_key(node));
        Self {
            entry,
            graph,
            uses,
            context,
            operations,
            needs,
            keys,
            reads_left,
            faults: FxHashMap::default(),
            labels,
        }
    }

    /// Computes the keys and the comparisons. One that nothing needs, even for its length, cannot fail the run.
    pub(super) fn add_keys_and_comparisons(&mut self, inputs: &mut OpenInputs) -> Result<(), Failure> {
        for (node, op) in self.operations.clone() {
            self.context.control.advance(0)?;
            let canonical = self.graph.canonical_key(node);
            let computed = match op {
                LabelOp::Key => self.key(node).map(|key| {
                    self.labels.insert(canonical, key.labels.clone());
                    let column = key.groups.clone();
                    if self.reads_left.contains_key(&canonical) {
                        self.keys.insert(canonical, key);
                    }
                    column
                }),
                LabelOp::Equals(text) => self.comparison(node, &self.graph.texts[text as usize]),
                LabelOp::MatchingRows { .. } => continue,
            };
            let need = self.needs[&canonical];
            match computed {
                Ok(column) => {
                    let input = Input::Labelled(canonical);
                    let groups = self.labels.get(&canonical).map(|labels| labels.group_count() as u64);
                    inputs.opened.insert(
                        input,
                        Opened { length: column.len() as u64, width: 1, scalar: None, groups },
                    );
                    if need == Need::Elements {
                        inputs.columns.insert(input, column);
                    }
                }
                Err(fault) if need > Need::Nothing => return Err(fault.into()),
                Err(fault) => {
                    self.faults.insert(canonical, fault);
                }
            }
        }
        Ok(())
    }

    /// The first fault of a key or a comparison that was left closed.
    pub(super) fn first_fault(&self) -> Option<Failure> {
        let (_, fault) = self.faults.iter().min_by_key(|&(&node, _)| node)?;
        Some(fault.clone().into())
    }

    /// Computes the rows of each `lookup` whose elements are needed, and returns the labels of every key.
    pub(super) fn add_lookups(
        mut self,
        program: &Program,
        inputs: &mut OpenInputs,
    ) -> Result<FxHashMap<NodeId, Arc<Labels>>, Failure> {
        for (node, op) in std::mem::take(&mut self.operations) {
            if let LabelOp::MatchingRows { by_groups, has_fill } = op
                && self.uses.need(node) == Need::Elements
            {
                self.context.control.advance(0)?;
                let column = self.matching_rows(program, node, by_groups, has_fill)?;
                let input = Input::Labelled(node);
                inputs.opened.insert(
                    input,
                    Opened { length: column.len() as u64, width: 1, scalar: None, groups: None },
                );
                inputs.columns.insert(input, column);
            }
        }
        Ok(self.labels)
    }

    fn key(&mut self, node: NodeId) -> Result<Key, PlacedFault> {
        let _span = tracing::debug_span!("key").entered();
        let operands = self.graph[node].operands;
        let first = self.take(node, operands[0], LabelOperand::OfKey)?;
        let key = match operands.get(1) {
            None => first.occurring(self.context.threads),
            Some(&second) => {
                let second = self.take(node, second, LabelOperand::OfKey)?;
                if first.groups.len() != second.groups.len() {
                    let fault =
                        LabelFault::LengthsDiffer { first: first.groups.len(), second: second.groups.len() };
                    return Err(self.at(node, fault));
                }
                first.combined(&second, self.context.threads)
            }
        };
        key.map_err(|error| match error {
            CombiningError::Unlabelled { row } => self.at(node, LabelFault::UnlabelledRow { row }),
            CombiningError::OutOfMemory(error) => self.out_of_memory(node, error),
        })
    }

    fn comparison(&mut self, node: NodeId, text: &str) -> Result<Column, PlacedFault> {
        let _span = tracing::debug_span!("compare_labels").entered();
        let key = self.take(node, self.graph[node].operand(Role::Labelled), LabelOperand::Compared)?;
        let parts = key.labels.parts.len();
        if parts > 1 {
            return Err(self.at(node, LabelFault::ComparesSeveralParts { parts }));
        }
        key.rows_labelled(text, self.context.threads).map_err(|error| self.out_of_memory(node, error))
    }

    fn matching_rows(
        &mut self,
        program: &Program,
        node: NodeId,
        by_groups: bool,
        has_fill: bool,
    ) -> Result<Column, PlacedFault> {
        let _span = tracing::debug_span!("lookup").entered();
        let known = self.graph[node].operand(Role::Labelled);
        let known = match program.key_of(known) {
            _ if !by_groups => self.take(node, known, LabelOperand::LookupKey)?,
            Some(key) => self.one_row_for_each_group(node, key)?,
            None => return Err(self.no_labels(node, known, LabelOperand::LookupData)),
        };
        let sought = self.graph[node].operand(Role::Sought);
        let sought = match program.key_of(sought) {
            Some(key) => self.one_row_for_each_group(node, key)?,
            None => self.take(node, sought, LabelOperand::LookupAt)?,
        };
        if known.labels.parts.len() != sought.labels.parts.len() {
            let fault = LabelFault::PartsDiffer {
                known: known.labels.parts.len(),
                sought: sought.labels.parts.len(),
            };
            return Err(self.at(node, fault));
        }
        known.matching_rows(sought, has_fill, self.context.threads).map_err(|error| match error {
            MatchingError::Repeated { label, rows } => self.at(node, LabelFault::Repeated { label, rows }),
            MatchingError::Lacking { label, row } => self.at(node, LabelFault::Lacking { label, row }),
            MatchingError::OutOfMemory(error) => self.out_of_memory(node, error),
        })
    }

    /// The labelled rows of a value that is per group of `key`.
    fn one_row_for_each_group(&self, reader: NodeId, key: NodeId) -> Result<Key, PlacedFault> {
        let key = self.graph.canonical_key(key);
        self.check_blessing(reader, key)?;
        let labels = self.labels[&key].clone();
        let groups: Vec<f64> = (0..labels.group_count()).map(|group| group as f64).collect();
        Ok(Key { groups: groups.into(), labels })
    }

    /// The labelled rows of an operand of `reader`.
    fn take(&mut self, reader: NodeId, operand: NodeId, place: LabelOperand) -> Result<Key, PlacedFault> {
        let operand = self.graph.canonical_key(operand);
        if let Some(fault) = self.faults.get(&operand) {
            return Err(fault.clone());
        }
        let reads_left = self.reads_left.get_mut(&operand).expect("every read was counted");
        *reads_left -= 1;
        let key =
            if *reads_left == 0 { self.keys.remove(&operand) } else { self.keys.get(&operand).cloned() };
        let key = key.ok_or_else(|| self.no_labels(reader, operand, place))?;
        self.check_blessing(reader, operand)?;
        Ok(key)
    }

    /// Refuses a key whose checksum would still match after a label had changed.
    fn check_blessing(&self, reader: NodeId, key: NodeId) -> Result<(), PlacedFault> {
        let Op::FileSource(index) = self.graph[key].op else { return Ok(()) };
        let source = &self.graph.files[index as usize];
        match self.graph.blessings.get(&key) {
            Some(blessing)
                if source.is_key() && blessing.checksum.is_some_and(|sum| !sum.covers_labels()) =>
            {
                let column = source.column.clone().unwrap_or_default();
                let blessed_in = self.entry.location(blessing.site).file.path.clone();
                Err(self.at(reader, LabelFault::OlderChecksum { column, blessed_in }))
            }
            _ => Ok(()),
        }
    }

    fn no_labels(&self, reader: NodeId, operand: NodeId, place: LabelOperand) -> PlacedFault {
        let op = self.graph[self.graph.passed_through(operand)].op;
        let reason = if matches!(op, Op::Recurrence(_) | Op::History(_)) {
            WhyNoLabels::ThroughLoop
        } else if place == LabelOperand::LookupData {
            WhyNoLabels::NotPerGroup
        } else if let Op::Parameter(index) = op {
            WhyNoLabels::NumericArgument(self.entry.parameter_names().swap_remove(index as usize))
        } else if op.is_source() {
            WhyNoLabels::PlainSource
        } else {
            WhyNoLabels::Computed
        };
        self.at(reader, LabelFault::NoLabels { operand: place, reason })
    }

    fn out_of_memory(&self, node: NodeId, error: OutOfMemory) -> PlacedFault {
        self.at(node, LabelFault::Memory(error.into()))
    }

    fn at(&self, node: NodeId, fault: LabelFault) -> PlacedFault {
        PlacedFault { site: self.graph[node].site, fault: Box::new(fault) }
    }
}
