//! What the checker knows about the value or the reduction under the cursor.

use lanekeeper_lattice::check::blame::Fault;
use lanekeeper_lattice::graph::Site;
use lanekeeper_lattice::operation::{LabelOp, Op};
use lanekeeper_lattice::signature::{Layout, Name, ValueType, type_text};
use lanekeeper_lattice::{Class, Kernel, NodeId};
use lanekeeper_plan::entry::LocalKind;
use lanekeeper_syntax::{TextRange, TextSize};

use crate::body::source_map;
use crate::db::{Database, File, Span};
use crate::facts::named_value::NamedValue;
use crate::names::items::{Function, function_at};
use crate::root::positions::Positioned;
use crate::root::summary::summary;
use crate::root::twins::{TwinFinder, distinct_places, name_places};
use crate::root::{graph, is_expandable};

/// A local or a field, as checked with its function as the root.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ValueFacts {
    pub name: Name,
    /// The name under the cursor.
    pub span: Span,
    /// The kind of the local, or of the one that holds the field, if any does.
    pub kind: Option<LocalKind>,
    /// This is `None` if the value reads broken code.
    pub class: Option<Class>,
    pub written_class: Option<Class>,
    /// The type as it is written: `Float`, `Column[Float]`, `Matrix` or a `Record[…]`.
    pub type_text: String,
    /// The value itself, or each field of a record.
    pub parts: Vec<PartFacts>,
    /// The reductions written in its binding, or the one that it is another name for.
    pub kernels: Vec<KernelFacts>,
    /// Where its class comes from, if that is not `exact`.
    pub weakened_by: Option<Mention>,
    /// The identical expression through which it reads that origin, if it does not read the origin's own text.
    pub origin_twin: Option<Mention>,
    /// The source or the call that it depends on and that lacks a blessing.
    pub ungrounded_by: Option<Mention>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PartFacts {
    pub field: Option<Name>,
    pub class: Option<Class>,
    /// The number of rows is known only if the text gives it, and so is the width.
    pub length: Option<u64>,
    pub width: Option<u64>,
    /// The narrowest type that is sure to hold it.
    pub value_type: ValueType,
    /// Whether the text shows it to be a key.
    pub is_key: bool,
    /// Whether the text shows that it has one row for each group of a key, and so their labels.
    pub is_per_group: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelFacts {
    /// The builtin's name in the call.
    pub span: Span,
    pub kernel: Kernel,
    pub chosen_by: KernelChoice,
}

/// What chose a reduction's kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum KernelChoice {
    /// Its `order:` chose it, or the builtin has only this kernel.
    Written,
    /// The class of a binding around it chose it.
    Ambient(Class),
    /// This demand raised it.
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

pub(super) fn positioned<'db>(db: &'db Database, function: Function<'db>) -> Option<Positioned> {
    is_expandable(db, function).then(|| Positioned::new(db, graph(db, function)))
}

/// The value whose name is bound or read at `offset`.
pub fn value_at(db: &Database, file: File, offset: TextSize) -> Option<ValueFacts> {
    let function = function_at(db, file, offset)?;
    let value = NamedValue::at(db, function, offset)?;
    Some(value_facts(db, &positioned(db, function)?, &value))
}

/// The class and the shape of a constant.
pub fn constant_facts<'db>(db: &'db Database, constant: Function<'db>) -> Option<PartFacts> {
    let root = positioned(db, constant)?;
    Some(part_facts(db, &root, None, *root.checked().graph.result.first()?))
}

/// The reductions written inside `range` of one function, with that function as the root.
pub fn kernels_in(db: &Database, file: File, range: TextRange) -> Vec<KernelFacts> {
    let root = function_at(db, file, range.start()).and_then(|function| positioned(db, function));
    root.map_or_else(Vec::new, |root| kernels_written_in(&root, range))
}

/// The kernel of a reduction, with the function that it is written in as the root.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OwnKernel {
    /// The range of the reduction's name in its file.
    pub name: TextRange,
    pub kernel: Kernel,
    pub is_healed: bool,
}

/// The kernel of each reduction written in a function. It reads the summary, and keeps no graph.
pub fn own_kernels<'db>(db: &'db Database, function: Function<'db>) -> Vec<OwnKernel> {
    if !is_expandable(db, function) {
        return Vec::new();
    }
    let ranges = &source_map(db, function).ranges;
    let start = function.range(db).start();
    let reductions = summary(db, function).reductions.iter();
    reductions
        .map(|own| OwnKernel {
            name: ranges[own.instruction as usize] + start,
            kernel: own.kernel,
            is_healed: own.is_healed,
        })
        .collect()
}

/// Names the origin at the end of a path of blame.
fn mention_origin(root: &Positioned, path: &[NodeId]) -> Option<Mention> {
    let origin = *path.last()?;
    Some(Mention { span: root.span_of(origin), words: root.entry.describe_origin(origin) })
}

/// Names the twin through which the value in `slot` reads the origin at the end of its `path`.
fn mention_twin(root: &Positioned, slot: u32, path: &[NodeId]) -> Option<Mention> {
    let origin = path.last()?;
    let twin = *TwinFinder::default().behind_slot(root.checked(), slot, path).get(origin)?;
    let places = distinct_places(root, twin, root.checked()[*origin].site);
    let [words, _] = name_places(root, places);
    Some(Mention { span: root.span(places[0]), words })
}

fn part_facts(db: &Database, root: &Positioned, field: Option<Name>, node: NodeId) -> PartFacts {
    let class = root.checked().class(node);
    let length = root.graph.lengths(db).of(node);
    let width = root.graph.lengths(db).width_of(node);
    let value_type = match (length, width) {
        (Some(1), Some(1)) => ValueType::Float,
        (_, Some(1)) => ValueType::Column,
        // Broken code has no shape, and is shown as the commonest type.
        _ if class.is_none() => ValueType::Column,
        _ => ValueType::Matrix,
    };
    let graph = &root.checked().graph;
    let op = graph[graph.passed_through(node)].op;
    let is_key = op == Op::Labels(LabelOp::Key)
        || matches!(op, Op::FileSource(index) if graph.files[index as usize].is_key());
    let is_per_group = root.graph.lengths(db).per_group.key_of(node).is_some();
    PartFacts { field, class, length, width, value_type, is_key, is_per_group }
}

/// `value` belongs to the root.
fn value_facts(db: &Database, root: &Positioned, value: &NamedValue) -> ValueFacts {
    let checked = root.checked();
    let nodes = checked.graph.slots(0, value.slots);
    let mut parts = Vec::new();
    for (index, &node) in nodes.iter().enumerate() {
        parts.push(part_facts(db, root, value.layout.fields().get(index).cloned(), node));
    }
    let types: Vec<_> = parts.iter().map(|part| part.value_type).collect();
    let class = if value.layout == Layout::Unknown { None } else { checked.joined_class(nodes) };
    let weakest_part =
        nodes.iter().position(|&node| checked.class(node) == class && class > Some(Class::Exact));
    let blame = weakest_part
        .map_or_else(Vec::new, |part| checked.blame(nodes[part], Fault::WeakerThan(Class::Exact)));
    let ungrounded_part = nodes.iter().find(|&&node| checked.is_ungrounded(node));

    let mut kernels = kernels_written_in(root, value.declaration);
    // A binding with no reduction of its own may be another name for one.
    if kernels.is_empty()
        && let &[node] = nodes
    {
        let named = checked.graph.under_demands(node);
        if let Some(facts) = kernel_facts(root, named, checked[named].site) {
            kernels.push(facts);
        }
    }
    ValueFacts {
        name: value.name.clone(),
        span: value.span,
        kind: value.kind,
        class,
        written_class: value.written_class,
        type_text: type_text(&value.layout, &types),
        parts,
        kernels,
        weakened_by: mention_origin(root, &blame),
        origin_twin: weakest_part
            .and_then(|part| mention_twin(root, value.slots.first + part as u32, &blame)),
        ungrounded_by: ungrounded_part
            .and_then(|&node| mention_origin(root, &checked.blame(node, Fault::Ungrounded))),
    }
}

/// The reductions that the root itself has inside `range` of its file.
fn kernels_written_in(root: &Positioned, range: TextRange) -> Vec<KernelFacts> {
    let is_inside = |site: Site| site.frame == 0 && range.contains_range(root.span(site).range);
    let inside = root.checked().graph.reductions.iter().filter(|written| is_inside(written.site));
    inside.filter_map(|written| kernel_facts(root, written.node, written.site)).collect()
}

/// The kernel of a node that is written at `site`, if it is a reduction.
pub(super) fn kernel_facts(root: &Positioned, node: NodeId, site: Site) -> Option<KernelFacts> {
    let checked = root.checked();
    let kernel = checked[node].op.kernel()?;
    let is_written = checked.graph.instruction(site).written_kernel().is_some();
    let chosen_by = if is_written {
        KernelChoice::Written
    } else if let Some(&demand) = checked.healed_by.get(&node) {
        KernelChoice::Healed(Mention { span: root.span_of(demand), words: root.entry.subject(demand) })
    } else if let Some(class) = checked[node].context.ambient {
        KernelChoice::Ambient(class)
    } else {
        KernelChoice::Default
    };
    Some(KernelFacts { span: root.span(site), kernel, chosen_by })
}
