//! Finds which values are per group of which key, and where labels are misused.
//!
//! One pass serves a run and the checker. A run knows every length, so each answer is yes or no. The text alone
//! leaves some undecided, such as whether a column has one row, and nothing undecided is ever a fault.

use lanekeeper_lattice::graph::{Graph, Node};
use lanekeeper_lattice::operation::{Access, Arrangement, LabelOp, Op, Role, ShapeRule};
use lanekeeper_lattice::{NodeId, Operands, Poll};
use rustc_hash::FxHashMap;
use tracing::debug_span;

use super::unfold::Unfolded;
use super::{Input, Length, Opened, Operation};

/// A misuse of labels that the program has whatever its inputs are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyFault {
    Mismatch(KeyMismatch),
    NotAKey(NotAKey),
}

/// A node that pairs the groups of two keys by position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KeyMismatch {
    pub node: NodeId,
    /// The key of the first operand that is per group.
    pub first: NodeId,
    /// The key of a later operand that is per group, or the key that a `gather` is at.
    pub second: NodeId,
}

/// An operand whose labels a node reads, though it has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NotAKey {
    pub node: NodeId,
    pub operand: NodeId,
    pub role: Role,
}

/// What the rows of a value stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Rows {
    Unlabelled,
    /// Only the inputs, or the caller, can tell.
    Undecided,
    /// There is one row for each group of this key.
    PerGroup(NodeId),
    /// The rows are numbered by this key, but only the inputs can tell whether `groups:` counts its labels.
    Numbered(NodeId),
    /// A `beside` of such values. It has no labels, but a `beside` of three is two nodes, whose keys all meet.
    Beside(NodeId),
}

/// Keys with the same identity have the same labels. This goes further than [`Graph::canonical_key`]: a `key` of one
/// operand has that operand's identity, so `key(key(a), b)` is `key(a, b)`, and `key(k)` is a key `k`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Identity {
    /// The source, the parameter, or the first `key` of these two operands.
    origin: NodeId,
    /// Whether a parameter is part of the key, so that the caller has a say in which key it is.
    has_parameter: bool,
}

/// What the pass found. It is empty for a graph that has no keys.
#[derive(Debug, Default)]
pub struct PerGroup {
    rows: Vec<Rows>,
    identities: FxHashMap<NodeId, Identity>,
    pub faults: Vec<KeyFault>,
}

impl PerGroup {
    pub(super) fn new(
        graph: &Graph,
        unfolded: &mut Unfolded,
        opened: Option<&FxHashMap<Input, Opened>>,
        poll: Poll,
    ) -> Self {
        if !graph.nodes.iter().any(|node| matches!(node.op, Op::Labels(_)) || is_grouped_reduction(node)) {
            return Self::default();
        }
        let _span = debug_span!("per_group").entered();
        let mut pass = Pass { graph, unfolded, opened, pairs: FxHashMap::default(), found: Self::default() };
        for id in graph.ids() {
            poll.at(id.index());
            pass.visit(id);
        }
        pass.found
    }

    /// The key that a node is sure to be per group of: a source with `as: key`, a parameter, or a
    /// [`LabelOp::Key`].
    pub fn key_of(&self, node: NodeId) -> Option<NodeId> {
        if let Some(&Rows::PerGroup(key)) = self.rows.get(node.index()) { Some(key) } else { None }
    }

    /// The key whose groups number the rows of a node. The text may not show that the node has just those rows.
    pub fn numbered_by(&self, node: NodeId) -> Option<NodeId> {
        match *self.rows.get(node.index())? {
            Rows::PerGroup(key) | Rows::Numbered(key) => Some(key),
            Rows::Unlabelled | Rows::Undecided | Rows::Beside(_) => None,
        }
    }

    /// Whether two keys are sure to be one.
    pub fn is_same_key(&self, left: NodeId, right: NodeId) -> bool {
        self.identity(left) == self.identity(right)
    }

    /// Whether two keys are sure to differ. A caller may pass one key for two parameters.
    fn are_different_keys(&self, left: NodeId, right: NodeId) -> bool {
        let left = self.identity(left);
        let right = self.identity(right);
        left != right && !(left.has_parameter && right.has_parameter)
    }

    fn identity(&self, key: NodeId) -> Identity {
        self.identities.get(&key).copied().unwrap_or(Identity { origin: key, has_parameter: false })
    }

    /// The keys of the outputs and of the operands of each `lookup`, which are all that a run asks for.
    pub(super) fn keys_for_a_run(
        &self,
        graph: &Graph,
        outputs: &[(String, NodeId)],
    ) -> FxHashMap<NodeId, NodeId> {
        if self.rows.is_empty() {
            return FxHashMap::default();
        }
        let lookups = graph.nodes.iter().filter(|node| is_matching_rows(node));
        let operands = lookups.flat_map(|node| node.operands.iter().copied());
        let nodes = outputs.iter().map(|&(_, node)| node).chain(operands);
        nodes.filter_map(|node| Some((node, self.key_of(node)?))).collect()
    }
}

/// Whether a node has one row for each of its `groups:`. A keyed `scan` has a key too, but keeps its rows.
fn is_grouped_reduction(node: &Node) -> bool {
    matches!(node.op, Op::Reduce { .. } | Op::Statistic(..))
        && node.op.description().shape == ShapeRule::Size(Role::Groups)
}

fn is_matching_rows(node: &Node) -> bool {
    matches!(node.op, Op::Labels(LabelOp::MatchingRows { .. }))
}

struct Pass<'a, 'graph> {
    graph: &'a Graph,
    unfolded: &'a mut Unfolded<'graph>,
    /// This is `None` while only the text is known.
    opened: Option<&'a FxHashMap<Input, Opened>>,
    /// The first `key` of each two identities.
    pairs: FxHashMap<(NodeId, NodeId), NodeId>,
    found: PerGroup,
}

impl Pass<'_, '_> {
    fn visit(&mut self, id: NodeId) {
        let node = &self.graph[id];
        let rows = match node.op {
            Op::Demand(_) | Op::Opaque => self.rows(node.operand(Role::Data)),
            Op::Parameter(_) => {
                self.found.identities.insert(id, Identity { origin: id, has_parameter: true });
                self.undecided()
            }
            Op::Unknown => self.undecided(),
            Op::Map(_) => self.elementwise(id),
            Op::Reduce { .. } | Op::Statistic(..) => {
                self.meet(id, self.read_by_row(id));
                if is_grouped_reduction(node) { self.grouped_reduction(id) } else { Rows::Unlabelled }
            }
            Op::Gather => self.gather(id),
            Op::Labels(op) => self.label_operation(id, op),
            Op::Arrange(Arrangement::Beside) => self.beside(id),
            Op::Constant(_)
            | Op::LiteralSize(_)
            | Op::Column(_)
            | Op::CountedSource
            | Op::FileSource(_)
            | Op::Generate(_)
            | Op::Extreme(_)
            | Op::Shift
            | Op::Len
            | Op::CommonLen
            | Op::Width
            | Op::Groups
            | Op::Arrange(_)
            | Op::Product { .. }
            | Op::Sort
            | Op::ArgSort
            | Op::Solve
            | Op::Recurrence(_)
            | Op::Tick(_)
            | Op::History(_) => Rows::Unlabelled,
        };
        self.found.rows.push(rows);
    }

    fn rows(&self, node: NodeId) -> Rows {
        self.found.rows[node.index()]
    }

    /// The answer where the text does not show that a value is per group. In a run, it then is not.
    fn undecided(&self) -> Rows {
        if self.opened.is_none() { Rows::Undecided } else { Rows::Unlabelled }
    }

    /// Whether a node is a key whatever the arguments are.
    fn is_key(&self, node: NodeId) -> bool {
        let op = self.graph[node].op;
        op == Op::Labels(LabelOp::Key)
            || matches!(op, Op::FileSource(index) if self.graph.files[index as usize].is_key())
    }

    fn is_parameter(&self, node: NodeId) -> bool {
        matches!(self.graph[node].op, Op::Parameter(_))
    }

    /// Whether a node is a key or a table field, or an argument may make it one.
    fn may_have_labels(&self, node: NodeId) -> bool {
        let op = self.graph[node].op;
        self.is_key(node)
            || matches!(op, Op::Parameter(_) | Op::Unknown)
            || matches!(op, Op::FileSource(index) if self.graph.files[index as usize].is_field())
    }

    /// The keys of those operands that a node reads row by row and that are per group.
    fn read_by_row(&self, id: NodeId) -> Operands<NodeId> {
        let by_row = self.graph[id].described_operands().filter(|(read, _)| read.access == Access::ByRow);
        by_row.filter_map(|(_, operand)| self.found.numbered_by(operand)).collect()
    }

    /// Pairs the rows of values that are per group of these keys, and notes a fault if they are sure to differ.
    fn meet(&mut self, node: NodeId, keys: Operands<NodeId>) -> Rows {
        let Some((&first, others)) = keys.split_first() else { return Rows::Unlabelled };
        if let Some(&second) = others.iter().find(|&&other| self.found.are_different_keys(first, other)) {
            self.found.faults.push(KeyFault::Mismatch(KeyMismatch { node, first, second }));
            return Rows::Unlabelled;
        }
        let is_one_key = others.iter().all(|&other| self.found.is_same_key(first, other));
        if is_one_key { Rows::PerGroup(first) } else { self.undecided() }
    }

    /// A value per group keeps its key even if that has one group, and so is never taken for a one-row value.
    /// Otherwise a day with one group would pass on the labels of whatever key it met.
    fn elementwise(&mut self, id: NodeId) -> Rows {
        let keys = self.read_by_row(id);
        let has_keys = !keys.is_empty();
        let mut rows = self.meet(id, keys);
        if has_keys && rows == Rows::Unlabelled {
            return rows;
        }
        for &operand in self.graph[id].operands.iter() {
            if self.found.numbered_by(operand).is_some() {
                if let (Rows::PerGroup(key), Rows::Numbered(_)) = (rows, self.rows(operand)) {
                    rows = Rows::Numbered(key);
                }
                continue;
            }
            let is_undecided = self.rows(operand) == Rows::Undecided;
            match self.unfolded.rows_of(operand).ok().and_then(Length::known) {
                Some(2..) if !is_undecided => return Rows::Unlabelled,
                Some(1) if has_keys => {}
                _ if has_keys || is_undecided => rows = self.undecided(),
                _ => {}
            }
        }
        rows
    }

    fn grouped_reduction(&mut self, id: NodeId) -> Rows {
        let node = &self.graph[id];
        let key = self.graph.passed_through(node.operand(Role::Key));
        if !self.is_key(key) && !self.is_parameter(key) {
            return Rows::Unlabelled;
        }
        let has_a_row_for_each_group = match self.opened {
            Some(opened) => {
                let groups = self.opened_groups(key, opened).map(Length::Known);
                groups.is_some() && groups == self.unfolded.rows_of(id).ok()
            }
            None => {
                let groups = &self.graph[self.graph.passed_through(node.operand(Role::Groups))];
                groups.op == Op::Groups
                    && self.found.is_same_key(key, self.graph.passed_through(groups.operand(Role::Data)))
            }
        };
        if has_a_row_for_each_group {
            Rows::PerGroup(key)
        } else if self.opened.is_none() && self.is_key(key) {
            Rows::Numbered(key)
        } else {
            self.undecided()
        }
    }

    /// The number of a key's labels, if the run has opened it and it has any.
    fn opened_groups(&mut self, key: NodeId, opened: &FxHashMap<Input, Opened>) -> Option<u64> {
        let value = self.unfolded.row_major_value(key);
        let Operation::Input(input) = self.unfolded.values[value.index()].operation else { return None };
        opened.get(&input)?.groups
    }

    fn gather(&mut self, id: NodeId) -> Rows {
        let node = &self.graph[id];
        let index = self.graph.passed_through(node.operand(Role::Index));
        if is_matching_rows(&self.graph[index]) {
            return self.rows(self.graph[index].operand(Role::Sought));
        }
        if let Some(key) = self.found.numbered_by(node.operand(Role::Data))
            && self.is_key(index)
        {
            self.meet(id, Operands::from_iter([key, index]));
        }
        Rows::Unlabelled
    }

    fn beside(&mut self, id: NodeId) -> Rows {
        let key_of = |&operand: &NodeId| match self.rows(operand) {
            Rows::PerGroup(key) | Rows::Numbered(key) | Rows::Beside(key) => Some(key),
            Rows::Unlabelled | Rows::Undecided => None,
        };
        // What a written `beside` gives has lost its labels, so only the nodes of one call meet in this way.
        let node = &self.graph[id];
        let is_of_this_call = |&&operand: &&NodeId| {
            !matches!(self.rows(operand), Rows::Beside(_)) || self.graph[operand].site == node.site
        };
        let keys = node.operands.iter().filter(is_of_this_call).filter_map(key_of).collect();
        if let Rows::PerGroup(key) = self.meet(id, keys) { Rows::Beside(key) } else { Rows::Unlabelled }
    }

    fn label_operation(&mut self, id: NodeId, op: LabelOp) -> Rows {
        for (described, operand) in self.graph[id].described_operands() {
            let role = described.role;
            let may_be_per_group = !matches!(self.rows(operand), Rows::Unlabelled | Rows::Beside(_));
            let may_have_labels = self.may_have_labels(self.graph.passed_through(operand));
            let may_fit = match op {
                LabelOp::MatchingRows { .. } if role == Role::Sought => may_have_labels || may_be_per_group,
                LabelOp::MatchingRows { by_groups: true, .. } => may_be_per_group,
                LabelOp::Key | LabelOp::Equals(_) | LabelOp::MatchingRows { .. } => may_have_labels,
            };
            if !may_fit {
                self.found.faults.push(KeyFault::NotAKey(NotAKey { node: id, operand, role }));
            }
        }
        if op == LabelOp::Key {
            let identity = self.identity_of_key(id);
            self.found.identities.insert(id, identity);
        }
        Rows::Unlabelled
    }

    fn identity_of_key(&mut self, id: NodeId) -> Identity {
        let identity = |operand: NodeId| self.found.identity(self.graph.passed_through(operand));
        let operands = &self.graph[id].operands;
        let left = identity(operands[0]);
        let Some(right) = operands.get(1).copied().map(identity) else { return left };
        Identity {
            origin: *self.pairs.entry((left.origin, right.origin)).or_insert(id),
            has_parameter: left.has_parameter || right.has_parameter,
        }
    }
}
