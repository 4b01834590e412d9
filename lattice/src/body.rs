//! A function's body with its names resolved: a short program for a stack of nodes.
//!
//! Postfix code lets the graph builder expand calls with a loop and no recursion. A body holds no position and
//! no local name, so a comment, a blank line or a rename leaves it equal and rebuilds no graph.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use lanekeeper_base::checksum::Checksum;
use lanekeeper_base::source::FileSource;

use crate::operation::Op;
use crate::signature::Signature;
use crate::{Class, Family, Kernel};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Body {
    pub signature: Arc<Signature>,
    /// One `Parameter` for each parameter, then the statements, then `Return`.
    pub code: Vec<Instruction>,
    /// A value takes one slot, and a record one for each field. The parameters come first.
    pub slots: u32,
    pub columns: Vec<Column>,
    pub permutations: Vec<Vec<u32>>,
    pub files: Vec<FileSource>,
    pub checksums: Vec<Checksum>,
    /// What one expansion adds to the expanded size, without its callees.
    pub size: u64,
}

/// Slots side by side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slots {
    pub first: u32,
    pub count: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instruction {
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
        count: u32,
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
        count: u32,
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
pub struct Column {
    pub elements: Arc<[f64]>,
    hash: u64,
}

impl Column {
    pub fn new(elements: Arc<[f64]>) -> Self {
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
