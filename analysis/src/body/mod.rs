//! A function's body with its names resolved: a short program for a stack of nodes.
//!
//! Postfix code lets the graph builder expand calls with a loop and no recursion. [`Body`] holds no
//! position and no local name, so a comment, a blank line or a rename leaves it equal and rebuilds no
//! graph. [`SourceMap`] holds the rest.

mod arguments;
mod builtin_calls;
mod calls;
mod expressions;
mod lower;

pub use arguments::called_builtin;
pub use calls::called_function;

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use lanekeeper_base::checksum::Checksum;
use lanekeeper_base::source::FileSource;
use lanekeeper_syntax::{TextRange, TextSize};

use crate::class::{Class, Family, Kernel};
use crate::db::Db;
use crate::diagnostics::Problem;
use crate::graph::Op;
use crate::items::{Function, FunctionKey, Name, callee_named};
use crate::signatures::{Shape, Signature};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Body {
    pub(crate) signature: Arc<Signature>,
    /// One `Parameter` for each parameter, then the statements, then `Return`.
    pub(crate) code: Vec<Instruction>,
    /// A value takes one slot, and a record one for each field. The parameters come first.
    pub(crate) slots: u32,
    pub(crate) columns: Vec<Column>,
    pub(crate) permutations: Vec<Vec<u32>>,
    pub(crate) files: Vec<FileSource>,
    pub(crate) checksums: Vec<Checksum>,
    /// Each function that is called, and how many times.
    pub(crate) callees: Vec<(FunctionKey, u32)>,
    /// What one expansion adds to the expanded size, without its callees.
    pub(crate) size: u64,
}

/// Slots side by side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Slots {
    pub(crate) first: u32,
    pub(crate) width: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Instruction {
    Parameter {
        index: u32,
        first_slot: u32,
    },
    Load(Slots),
    /// Pops this many operands and pushes the node.
    Apply(Op, u8),
    Column(u32),
    /// `written` is the kernel that `order:` or the builtin itself fixes.
    Reduce {
        family: Family,
        written: Option<Kernel>,
    },
    Mean {
        written: Option<Kernel>,
    },
    CountedSource,
    FileSource(u32),
    /// Keeps one field of the record on top.
    Select {
        width: u32,
        field: u32,
    },
    /// Puts the fields of the record on top in another order.
    Permute(u32),
    Discard(u32),
    /// Pushes this many unknown values, for a record that broken code could not give.
    Unknowns(u32),
    /// Pops `taken` values and pushes `given`.
    Call {
        callee: u32,
        taken: u32,
        given: u32,
    },
    /// Starts the right-hand side of a binding.
    Enter(Option<Class>),
    Bless {
        width: u32,
        checksum: Option<u32>,
    },
    /// Ends what `Enter` started, whose class it demands.
    Bind {
        slots: Slots,
        is_record: bool,
    },
    /// Pops the seeds. The tick has the slot after the carry's.
    LoopStart {
        carry: Slots,
        times: u32,
    },
    /// Pops the step's result.
    StepEnd,
    /// Names the carry and the tick for the test.
    Until {
        carry: Slots,
    },
    /// Pops the test, if there is one, and pushes the loop's value.
    LoopEnd,
    Return,
}

/// A column literal. Equal contents make one node, and comparing them is usually one pointer test.
#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub(crate) elements: Arc<[f64]>,
    hash: u64,
}

impl Column {
    fn new(elements: Arc<[f64]>) -> Self {
        let mut hasher = std::hash::DefaultHasher::new();
        elements.iter().for_each(|element| hasher.write_u64(element.to_bits()));
        Self { elements, hash: hasher.finish() }
    }
}

impl PartialEq for Column {
    fn eq(&self, other: &Self) -> bool {
        let [left, right] =
            [self, other].map(|column| column.elements.iter().map(|element| element.to_bits()));
        Arc::ptr_eq(&self.elements, &other.elements) || (self.hash == other.hash && left.eq(right))
    }
}

impl Eq for Column {}

impl Hash for Column {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

/// Positions and names for a [`Body`]. Every range counts from the start of the function.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct SourceMap {
    /// For each instruction.
    pub(crate) ranges: Vec<TextRange>,
    /// In the order that they come into scope.
    pub locals: Vec<Local>,
    /// Every read of a local.
    pub references: Vec<Reference>,
    pub(crate) problems: Vec<Problem>,
    /// Some statement has a syntax error.
    pub(crate) has_broken_statement: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Local {
    pub name: Name,
    pub kind: LocalKind,
    /// The name where it is declared.
    pub range: TextRange,
    /// The whole binding or parameter.
    pub declaration: TextRange,
    /// Where the name can be read, unless a step hides it.
    pub scope: TextRange,
    pub written_class: Option<Class>,
    pub shape: Shape,
    pub(crate) slots: Slots,
    /// A binding's `Enter` instruction.
    pub(crate) enter: Option<u32>,
    pub(crate) is_read: bool,
    pub(crate) has_checksum: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LocalKind {
    Parameter,
    /// A binding of the function's own body.
    Binding,
    StepBinding,
    Carry,
    Tick,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reference {
    pub range: TextRange,
    /// An index into [`SourceMap::locals`].
    pub local: u32,
}

impl SourceMap {
    /// The local that is declared or read at `offset`, with the range of that name.
    pub fn local_at(&self, offset: TextSize) -> Option<(usize, TextRange)> {
        let declarations = self.locals.iter().enumerate().map(|(index, local)| (index, local.range));
        let reads = self.references.iter().map(|read| (read.local as usize, read.range));
        declarations.chain(reads).find(|(_, range)| range.contains_inclusive(offset))
    }

    /// The locals that can be read at `offset`, outermost first. A later one hides an earlier of its name.
    pub(crate) fn in_scope(&self, offset: TextSize) -> impl Iterator<Item = &Local> {
        self.locals.iter().filter(move |local| local.scope.contains_inclusive(offset))
    }
}

#[salsa::tracked]
fn lowered<'db>(db: &'db dyn salsa::Database, function: Function<'db>) -> (Arc<Body>, Arc<SourceMap>) {
    let (body, map) = lower::function(db, function);
    (Arc::new(body), Arc::new(map))
}

/// Its own query, so that a change to the source map alone stops here.
#[salsa::tracked]
pub(crate) fn body<'db>(db: &'db dyn salsa::Database, function: Function<'db>) -> Arc<Body> {
    lowered(db, function).0.clone()
}

pub fn source_map<'db>(db: &'db Db, function: Function<'db>) -> &'db Arc<SourceMap> {
    &lowered(db, function).1
}

/// The functions of [`Body::callees`], in the same order.
#[salsa::tracked]
pub(crate) fn callees<'db>(db: &'db dyn salsa::Database, function: Function<'db>) -> Vec<Function<'db>> {
    let resolve = |(key, _): &(FunctionKey, u32)| {
        callee_named(db, key.file, key.name.clone()).expect("lowering found it in this revision")
    };
    body(db, function).callees.iter().map(resolve).collect()
}
