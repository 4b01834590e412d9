//! Words the warnings about keys and labels.

use std::cell::OnceCell;

use lanekeeper_base::spelling::shorten;
use lanekeeper_lattice::NodeId;
use lanekeeper_lattice::body::Instruction;
use lanekeeper_lattice::operation::{LabelOp, Op, Role};
use lanekeeper_plan::program::{KeyMismatch, NotAKey};

use super::{Diagnostic, Link, LinkRole, Remedy};
use crate::db::Database;
use crate::root::positions::Positioned;

/// A message names no more of a key's columns than this.
const MAX_COLUMNS: usize = 4;

/// Words the key faults of one root.
#[derive(Default)]
pub(super) struct KeyWording {
    /// The name of each node that has one. Finding them passes every binding.
    names: OnceCell<Vec<Option<String>>>,
}

impl KeyWording {
    /// Fills in a diagnostic that has only its position and its calls. So does the next function.
    pub(super) fn mismatch(
        &self,
        db: &Database,
        root: &Positioned,
        mismatch: KeyMismatch,
        diagnostic: &mut Diagnostic,
    ) {
        let node = &root.checked()[mismatch.node];
        let [first, second] = [mismatch.first, mismatch.second].map(|key| {
            let span = root.span_of(key);
            let name = self.key_name(root, key);
            diagnostic.chain.push(Link {
                role: LinkRole::Declaration,
                span,
                message: format!("the key {name}"),
            });
            format!("{name} ({})", span.line_seen_from(db, diagnostic.anchor.file))
        });
        if node.op == Op::Gather {
            diagnostic.message = format!(
                "This value is per group of {first}, but is gathered at another key, {second}. Group numbers \
                 match only if both keys have the same labels."
            );
            diagnostic.help = Some("Match the rows by label, with `lookup(x, at: k)`.".to_owned());
        } else {
            diagnostic.message = format!(
                "This {} pairs rows by position, but they are per group of different keys: {first} and {second}. \
                 The result has no labels.",
                root.entry.quoted(node.site)
            );
            diagnostic.help = Some("Match the rows by label, as in `a / lookup(b, at: a)`.".to_owned());
        }
        diagnostic.remedy = Remedy::Lookup { root: root.graph.root().clone(), mismatch };
    }

    pub(super) fn not_a_key(&self, root: &Positioned, fault: NotAKey, diagnostic: &mut Diagnostic) {
        let graph = &root.checked().graph;
        let node = &graph[fault.node];
        let subject = |unnamed: &str| self.name(root, fault.operand).unwrap_or_else(|| unnamed.to_owned());
        let no_labels = "is neither a table field nor a key";
        let (reader, problem) = if node.op == Op::Labels(LabelOp::Key) {
            ("`key`", format!("{} {no_labels}", subject("an operand")))
        } else if matches!(graph.instruction(node.site), Instruction::CompareText { .. }) {
            ("Comparing with a text", format!("{} {no_labels}", subject("this value")))
        } else if fault.role == Role::Sought {
            ("`lookup`", format!("{} is not a table field, a key or a value per group", subject("its `at:`")))
        } else if matches!(node.op, Op::Labels(LabelOp::MatchingRows { by_groups: true, .. })) {
            ("`lookup` without `key:`", format!("{} is not per group", subject("its first operand")))
        } else {
            ("`lookup`", format!("{} {no_labels}", subject("its `key:`")))
        };
        diagnostic.message =
            format!("{reader} needs labels, but {problem}. A run that needs this value will fail.");
        if let Op::FileSource(index) = graph[graph.passed_through(fault.operand)].op
            && graph.files[index as usize].column.is_some()
            && !graph.files[index as usize].is_field()
            && !graph.files[index as usize].is_key()
        {
            diagnostic.help = Some("A `source` keeps its labels only if it is read `as: key`.".to_owned());
        }
    }

    /// The name that a node is bound to, in backquotes.
    fn name(&self, root: &Positioned, node: NodeId) -> Option<String> {
        let name = self.names.get_or_init(|| root.entry.names())[node.index()].as_ref()?;
        Some(format!("`{}`", shorten(name)))
    }

    /// What to call a key: its name, or else its columns, as in "`flag` with `status` in items.csv".
    fn key_name(&self, root: &Positioned, key: NodeId) -> String {
        if let Some(name) = self.name(root, key) {
            return name;
        }
        let graph = &root.checked().graph;
        let parts = root.graph.parts_of_key(key);
        let source = |part: NodeId| match graph[part].op {
            Op::FileSource(index) => Some(&graph.files[index as usize]),
            _ => None,
        };
        let part_name = |&part: &NodeId| {
            let column = source(part).and_then(|source| source.column.as_deref());
            let column = column.map(|column| format!("`{}`", shorten(column)));
            column.or_else(|| self.name(root, part)).unwrap_or_else(|| "a computed value".to_owned())
        };
        let mut names: Vec<_> = parts.iter().take(MAX_COLUMNS).map(part_name).collect();
        if parts.len() > MAX_COLUMNS {
            names.push(format!("{} more", parts.len() - MAX_COLUMNS));
        }
        let columns = names.join(" with ");
        match source(parts[0]).and_then(|source| source.path.file_name()) {
            Some(file) => format!("{columns} in {}", shorten(&file.to_string_lossy())),
            None => columns,
        }
    }
}
