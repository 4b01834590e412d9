//! A function's body with its names resolved: a short program for a stack of nodes.
//!
//! Postfix code lets the graph builder expand calls with a loop and no recursion. A body holds no position and
//! no local name, so a comment, a blank line or a rename leaves it equal and rebuilds no graph.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use lanekeeper_base::checksum::Checksum;
use lanekeeper_base::source::FileSource;

use crate::columnwise::ColumnwiseCall;
use crate::operation::Op;
use crate::signature::Signature;
use crate::table::WrittenTable;
use crate::{Class, Kernel};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Body {
    pub signature: Arc<Signature>,
    /// The code has one `Parameter` for each parameter, then the statements, then `Return`.
    pub code: Vec<Instruction>,
    /// The number of slots. A value takes one, and a record one for each field. The parameters come first.
    pub slots: u32,
    pub columns: Vec<ColumnLiteral>,
    pub permutations: Vec<Vec<u32>>,
    pub files: Vec<FileSource>,
    pub tables: Vec<WrittenTable>,
    pub texts: Vec<Arc<str>>,
    pub checksums: Vec<Checksum>,
    /// What one expansion adds to the expanded size, without its callees.
    pub size: u64,
}

/// A run of neighbouring slots, which hold the parts of one name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slots {
    pub first: u32,
    pub count: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instruction {
    /// Fills the slots of the parameter with this index, and demands its class if it has one.
    Parameter {
        index: u32,
        first_slot: u32,
    },
    /// Pushes the nodes in these slots.
    Load(Slots),
    /// Pops this many operands and pushes the node.
    Apply(Op, u8),
    /// Pushes the literal with this index in [`Body::columns`].
    Column(u32),
    /// Pops the operands of the call, and pushes what it expands to.
    Columnwise(ColumnwiseCall),
    /// Pops two matrices and pushes their product. `written` is the kernel that `order:` fixes.
    Product {
        written: Option<Kernel>,
    },
    /// Pops this many values, and pushes them side by side.
    Beside(u32),
    /// Pops a column and a width, and pushes windows that hold NaN before the column's start.
    WindowsWithoutFill,
    /// Pops a count, and pushes a source of that length.
    CountedSource,
    /// Pushes the source with this index in [`Body::files`].
    FileSource(u32),
    /// Puts a source in the slot of each field of this entry of [`Body::tables`]. It pushes nothing.
    Table(u32),
    /// Pops this many table fields or keys, and pushes their key.
    Key(u32),
    /// Pops a table field or a key, and pushes the number of its labels.
    Groups,
    /// Pops a table field or a key, and compares its labels with this entry of [`Body::texts`].
    CompareText {
        text: u32,
        negated: bool,
    },
    /// Pops the data, the `key:` if there is one, the `at:`, and the `fill:` if there is one.
    Lookup {
        has_key: bool,
        has_fill: bool,
    },
    /// Keeps one field of the record on top, which has `count` fields.
    Select {
        count: u32,
        field: u32,
    },
    /// Reorders the fields of the record on top by this entry of [`Body::permutations`].
    Permute(u32),
    /// Pops this many values.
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
    /// Blesses the top `count` values. `checksum` is an index into [`Body::checksums`].
    Bless {
        count: u32,
        checksum: Option<u32>,
    },
    /// Blesses this entry of [`Body::tables`], with all its fields.
    BlessTable {
        table: u32,
        checksum: Option<u32>,
    },
    /// Ends what `Enter` started, whose class it demands.
    Bind {
        slots: Slots,
        is_record: bool,
    },
    /// Pops the seeds, and then the number of ticks unless that is the literal `times`. The tick has the slot
    /// after the carry's.
    LoopStart {
        carry: Slots,
        times: Option<u32>,
    },
    /// Starts the loop of an `accumulate`. It pops the seeds, and then one value for each slot of `row`. The tick
    /// has the slot after the carry's.
    AccumulateStart {
        carry: Slots,
        row: Slots,
    },
    /// Pops the step's result.
    StepEnd,
    /// Names the carry and the tick for the test.
    Until {
        carry: Slots,
    },
    /// Pops the test, if there is one, and pushes the loop's value.
    LoopEnd,
    /// Ends the loop of an `accumulate`, and pushes the history of each field of its carry.
    AccumulateEnd,
    Return,
}

impl Instruction {
    /// The kernel that `order:` or the builtin itself fixes, if this is a reduction that has one.
    pub fn written_kernel(self) -> Option<Kernel> {
        if let Self::Columnwise(ColumnwiseCall { written, .. }) | Self::Product { written } = self {
            written
        } else {
            None
        }
    }
}

/// A column literal. Equal contents make one node, and comparing them is usually one pointer test.
#[derive(Clone, Debug)]
pub struct ColumnLiteral {
    pub elements: Arc<[f64]>,
    hash: u64,
}

impl ColumnLiteral {
    pub fn new(elements: Arc<[f64]>) -> Self {
        let mut hasher = std::hash::DefaultHasher::new();
        for element in elements.iter() {
            hasher.write_u64(element.to_bits());
        }
        Self { elements, hash: hasher.finish() }
    }

    fn bits(&self) -> impl Iterator<Item = u64> {
        self.elements.iter().map(|element| element.to_bits())
    }
}

impl PartialEq for ColumnLiteral {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.elements, &other.elements)
            || (self.hash == other.hash && self.bits().eq(other.bits()))
    }
}

impl Eq for ColumnLiteral {}

impl Hash for ColumnLiteral {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}
