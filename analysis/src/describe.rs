//! What the checker knows about the value or the reduction under the cursor.

use lanekeeper_lattice::check::blame::Fault;
use lanekeeper_lattice::graph::Site;
use lanekeeper_lattice::operation::Op;
use lanekeeper_lattice::signature::{Name, Layout, type_text};
use lanekeeper_lattice::{Class, Kernel, NodeId};
use lanekeeper_plan::entry::{Local, LocalKind};
use lanekeeper_syntax::{TextRange, TextSize};

use crate::body::source_map;
use crate::db::{Database, File, Span};
use crate::items::{Function, function_at};
use crate::positions::Positioned;
use crate::root::{graph, is_expandable, summary};

/// A named value, as checked with its function as the root.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ValueFacts {
    pub name: Name,
    /// The name under the cursor.
    pub span: Span,
    pub kind: LocalKind,
    /// `None` if the value reads broken code.
    pub class: Option<Class>,
    pub written_class: Option<Class>,
    /// `Float`, `Column[Float]` or a `Record[…]`.
    pub type_text: String,
    /// The value itself, or each field of a record.
    pub parts: Vec<PartFacts>,
    /// The reductions written in its binding, or the one that it is another name for.
    pub kernels: Vec<KernelFacts>,
    /// Where its class comes from, if that is not `exact`.
    pub weakened_by: Option<Mention>,
    pub ungrounded_by: Option<Mention>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PartFacts {
    pub field: Option<Name>,
    pub class: Option<Class>,
    /// If the text gives it.
    pub length: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelFacts {
    /// The builtin's name in the call.
    pub span: Span,
    pub kernel: Kernel,
    pub chosen_by: KernelChoice,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum KernelChoice {
    /// Its `order:`, or the builtin has only this kernel.
    Written,
    /// The class of a binding around it.
    Ambient(Class),
    Healed(Mention),
    /// Nothing asked for more.
    Default,
}

/// Something elsewhere in the program, with words for it such as "the free `sum` in `partial`".
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mention {
    pub span: Span,
    pub words: String,
}

fn positioned<'db>(db: &'db Database, function: Function<'db>) -> Option<Positioned> {
    is_expandable(db, function).then(|| Positioned::new(db, graph(db, function)))
}

/// The value whose name is bound or read at `offset`.
pub fn value_at(db: &Database, file: File, offset: TextSize) -> Option<ValueFacts> {
    let function = function_at(db, file, offset)?;
    let (map, start) = (source_map(db, function), function.range(db).start());
    let (index, range) = map.local_at(offset - start)?;
    let (root, local) = (positioned(db, function)?, &map.locals[index]);
    Some(root.value_facts(local, Span { file, range: range + start }, local.declaration + start))
}

/// The reductions written inside `range` of one function, with that function as the root.
pub fn kernels_in(db: &Database, file: File, range: TextRange) -> Vec<KernelFacts> {
    let root = function_at(db, file, range.start()).and_then(|function| positioned(db, function));
    root.map_or_else(Vec::new, |root| root.kernels_in(range))
}

/// Each reduction written in a function, with that function as the root: its name's range, its kernel, and
/// whether a demand healed it. It reads the summary, and keeps no graph.
pub fn own_kernels<'db>(db: &'db Database, function: Function<'db>) -> Vec<(TextRange, Kernel, bool)> {
    if !is_expandable(db, function) {
        return Vec::new();
    }
    let (ranges, start) = (&source_map(db, function).ranges, function.range(db).start());
    let placed = |&(instruction, kernel, is_healed): &(u32, Kernel, bool)| {
        (ranges[instruction as usize] + start, kernel, is_healed)
    };
    summary(db, function).kernels.iter().map(placed).collect()
}

impl Positioned {
    /// The reduction that gives a value its class, unless that is `exact`.
    fn weakened_by(&self, node: NodeId) -> Option<Mention> {
        (self.entry.checked.class(node)? > Class::Exact)
            .then(|| self.origin(node, Fault::WeakerThan(Class::Exact)))?
    }

    fn origin(&self, start: NodeId, fault: Fault) -> Option<Mention> {
        let origin = *self.entry.checked.blame(start, fault).last()?;
        Some(Mention {
            span: self.span(self.entry.checked[origin].site),
            words: self.entry.describe_origin(origin),
        })
    }

    /// `local` belongs to the root, and is declared in the range `declaration` of its file.
    fn value_facts(&self, local: &Local, span: Span, declaration: TextRange) -> ValueFacts {
        let checked = &*self.entry.checked;
        let nodes = checked.graph.slots(0, local.slots);
        let part = |(index, &node): (usize, &NodeId)| PartFacts {
            field: local.layout.fields().get(index).cloned(),
            class: checked.class(node),
            length: self.graph.lengths.of(node),
        };
        let parts: Vec<_> = nodes.iter().enumerate().map(part).collect();
        let scalars: Vec<_> = parts.iter().map(|part| part.length == Some(1)).collect();
        let class = checked.joined_class(nodes).filter(|_| local.layout != Layout::Unknown);
        let weakest = nodes.iter().find(|&&node| checked.class(node) == class && class > Some(Class::Exact));

        let mut kernels = self.kernels_in(declaration);
        let named = checked.graph.under_demands(nodes[0]);
        if kernels.is_empty() && nodes.len() == 1 {
            kernels.extend(self.kernel_facts(named, checked[named].site));
        }
        ValueFacts {
            name: local.name.clone(),
            span,
            kind: local.kind,
            class,
            written_class: local.written_class,
            type_text: type_text(&local.layout, &scalars),
            parts,
            kernels,
            weakened_by: weakest.and_then(|&node| self.weakened_by(node)),
            ungrounded_by: nodes
                .iter()
                .find(|&&node| checked.is_ungrounded(node))
                .and_then(|&node| self.origin(node, Fault::Ungrounded)),
        }
    }

    fn kernels_in(&self, range: TextRange) -> Vec<KernelFacts> {
        let is_inside = |site: Site| site.frame == 0 && range.contains_range(self.span(site).range);
        let written = self.entry.checked.graph.reductions.iter().filter(|&&(_, site)| is_inside(site));
        written.filter_map(|&(node, site)| self.kernel_facts(node, site)).collect()
    }

    pub(crate) fn kernel_facts(&self, node: NodeId, site: Site) -> Option<KernelFacts> {
        use lanekeeper_lattice::body::Instruction::{Mean, Reduce};
        let checked = &*self.entry.checked;
        let Op::Reduce { kernel, .. } = checked[node].op else { return None };
        let chosen_by =
            match (checked.graph.instruction(site), checked.healed_by.get(&node), checked[node].context.ambient) {
                (Reduce { written: Some(_), .. } | Mean { written: Some(_) }, ..) => KernelChoice::Written,
                (_, Some(&demand), _) => KernelChoice::Healed(Mention {
                    span: self.span(checked[demand].site),
                    words: self.entry.subject(demand),
                }),
                (_, _, Some(class)) => KernelChoice::Ambient(class),
                _ => KernelChoice::Default,
            };
        Some(KernelFacts { span: self.span(site), kernel, chosen_by })
    }
}
