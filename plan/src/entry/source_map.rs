//! Where the instructions and the names of one function are written.

use lanekeeper_base::{TextRange, TextSize};
use lanekeeper_lattice::Class;
use lanekeeper_lattice::body::Slots;
use lanekeeper_lattice::signature::{Layout, Name};

/// Positions and names for a function's body. Every range counts from the start of the function.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct SourceMap {
    /// Where each instruction is written.
    pub ranges: Vec<TextRange>,
    /// The parameters, bindings, carries and ticks, in the order that they come into scope.
    pub locals: Vec<Local>,
    /// Every read of a local.
    pub references: Vec<Reference>,
    /// For each instruction, the innermost binding that holds it, as an index into `locals`.
    pub bindings: Vec<Option<u32>>,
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
    pub layout: Layout,
    pub slots: Slots,
    /// A binding's `Enter` instruction.
    pub enter: Option<u32>,
    pub is_read: bool,
    pub has_checksum: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LocalKind {
    Parameter,
    /// A binding of the function's own body.
    Binding,
    StepBinding,
    Carry,
    Tick,
    /// The second parameter of the step of an `accumulate`.
    Row,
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
    pub fn in_scope(&self, offset: TextSize) -> impl Iterator<Item = &Local> {
        self.locals.iter().filter(move |local| local.scope.contains_inclusive(offset))
    }
}
