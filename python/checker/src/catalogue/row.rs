//! The schema of the catalogue's files.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::causes::Causes;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Document {
    pub(super) library: Vec<Library>,
}

/// A `[[library]]` table.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Library {
    /// The name that the manual uses, such as "NumPy".
    pub name: String,
    /// The top-level module, such as `numpy`.
    pub module: String,
    /// The versions that the rows were seen in, unless a row names its own.
    pub versions: String,
    /// Python that runs before each probe.
    pub setup: String,
    /// Its kinds of array or table. A receiver of unknown kind may be any of them in a file that imports `module`.
    pub arrays: Vec<String>,
    /// Those of `arrays` that have named columns.
    pub tables: Vec<String>,
    /// Prefixes that stand for others: with `"torch.Tensor" = "torch"`, a method without a row has the function's.
    pub aliases: BTreeMap<String, String>,
    /// Whether a row for `f` also covers `f_`, which writes its result into its first argument.
    pub in_place_suffix: bool,
    pub row: Vec<Row>,
}

/// A `[[library.row]]` table: what some calls do. A result always depends on all the arguments.
///
/// The first row for a name whose `when` holds is used. If none holds, the call is no origin, and the first row
/// still describes its result.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Row {
    /// Qualified names: `numpy.dot`, `builtins.abs`, a method as `KIND.name`, an operator as `KIND.__matmul__`,
    /// a call of an object as `KIND.__call__`. `PREFIX.{a,b}` is short for two names, and `PREFIX.*` covers
    /// whatever has no row directly below the prefix.
    pub names: Vec<String>,
    /// Whether the names are read, as `comm.size` is, and not called.
    pub attribute: bool,
    /// Names for the positional arguments, as far as this row mentions them. A method's receiver is the first.
    pub parameters: Vec<String>,
    pub when: Condition,

    /// The result's kind: `same` as the first argument's, `number`, `text`, `none`, `list`, `set`, `dict`, or a
    /// library's, such as `numpy.ndarray`. Any dotted name will do as a kind. The default is an unknown kind.
    pub result: String,
    /// The kind of the members of a `list`, or of what iterating over the result gives.
    pub item: String,
    /// The result's dtype, unless the argument named `dtype` says otherwise.
    pub dtype: ResultDtype,
    /// Where the result lives. By default it follows the argument named `device`, or else the operands.
    pub device: Option<Device>,
    /// Whether the result shares its memory with the first argument.
    pub view: bool,
    /// Whether only the shape of the first argument reaches the result.
    pub shape_only: bool,
    pub order: OrderEffect,
    /// The parameter that the result is written into. `out=` always is.
    pub mutates: String,
    /// Parameters that reach no result, such as a pool's size.
    pub ignores: Vec<String>,
    /// The parameter that says into how many pieces the first argument is split.
    pub splits: String,
    /// Whether it joins pieces in order, or combines them across ranks, so that the split is forgotten.
    /// With `order = "sum"` that is so only for integers and exact sums.
    pub joins: bool,
    /// Whether the result is a number of workers, or a worker's rank.
    pub counts_workers: bool,
    /// Whether it is a rounding, an `argmin` or an `argmax`.
    pub decision: bool,
    /// Whether it draws from a generator, so that the order of the calls matters.
    pub draws: bool,
    /// The mode that it turns on if `when` holds, and otherwise off: a seed, a thread limit, deterministic mode.
    /// As the subject of a `with`, it does so for the block. An attribute does so when it is assigned its `value`.
    /// The names of modes are free, except that those of global generators start with `seed:`.
    pub sets: String,
    /// Behaviour that is written in Rust.
    pub rule: Option<Rule>,

    /// What moves the result. Leave it out for `order = "arbitrary"`, which implies `run`.
    pub causes: Causes,
    /// The mode that removes the cause `workers`.
    pub limited_by: String,
    /// Whether `cpu` was seen only on CPUs without FMA.
    pub only_without_fma: bool,
    /// Whether it is a parallel reduction, for `unstable-decision`. The default is whether `workers` is a cause.
    pub parallel: Option<bool>,

    /// Why it moves, as a clause without a full stop: "BLAS groups the additions by thread count and by CPU".
    pub what: String,
    /// The condition in words, for the manual.
    pub condition: String,
    /// What to do about it, in whole sentences.
    pub remedy: String,
    /// The names of the fixes that apply, best first.
    pub fixes: Vec<String>,
    pub source: String,
    pub versions: String,
    pub evidence: Evidence,
    /// Python that shows whether the row still holds.
    pub probe: String,
}

/// All that is given must hold. A literal is written as in Python, and a text without its quotes.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Condition {
    /// Each of these arguments is left out, or is `None`.
    pub absent: Vec<String>,
    /// Each of these arguments is given, and is not `None`.
    pub present: Vec<String>,
    /// Each argument is known to be one of these literals.
    pub equals: BTreeMap<String, Vec<String>>,
    /// No argument is known to be one of its literals. One that is left out is none of them.
    pub differs: BTreeMap<String, Vec<String>>,
    /// Whether some operand may be floating point, as one of unknown dtype may.
    pub float: Option<bool>,
    /// Whether some operand is known to be complex.
    pub complex: Option<bool>,
    /// Whether all the arguments are known to be arrays with one axis.
    pub vectors: Option<bool>,
    /// Whether some argument is an expression that sums a column which may be floating point.
    pub sums_floats: Option<bool>,
    pub device: Option<Device>,
    /// This mode is on.
    pub mode: String,
    /// This mode is off.
    pub not_mode: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ResultDtype {
    /// The widest of the operands'. Arguments named `axis`, `dim`, `shape`, `size` and the like are no operands.
    #[default]
    Same,
    /// That of the first argument.
    First,
    /// Integers or booleans.
    Int,
    Float,
    Complex,
    Text,
    /// An unrounded accumulator, whose sums hold in any order.
    Exact,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Device {
    Cpu,
    Gpu,
}

/// What a call does with an argument whose members are in an arbitrary order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OrderEffect {
    /// The result depends on the positions, so the order becomes the cause `run`.
    #[default]
    Position,
    /// It works element by element, or converts: the result has the same order.
    Keeps,
    /// As `len`, `max` and `fsum` do.
    Forgets,
    /// It forgets the order, and its result is a sequence.
    Sorts,
    /// It forgets the order if its arguments name all the keys of the table's groups.
    SortsByKeys,
    /// It adds or multiplies: integers forget the order, and floats give `unstable-order`.
    Sum,
    /// As `sum`, but each prefix is kept, so that integers depend on the positions too.
    Scan,
    /// The members become the rows of an array, which gives `unstable-order`.
    Rows,
    /// The result is in an arbitrary order, which arises here.
    Arbitrary,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Evidence {
    /// It follows from what the call is defined to do.
    #[default]
    Reasoned,
    Measured,
    /// It rests on the library's documentation alone.
    Documents,
}

/// Behaviour that a row cannot spell out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    /// A decorator, or a maker of one, that leaves a function's results as they are.
    Decorator,
    /// It calls its function arguments on the other arguments, and depends on their results, as `minimize` does.
    /// Any row does that with a function that it is given; this one also has the kind of the function's result.
    Apply,
    /// It gives the function's result for each member, as `map` and `Executor.map` do.
    Map,
    /// As `map`, with each member unpacked.
    StarMap,
    /// It calls a function, and gives a future of the kind `result`.
    Submit,
    /// It gives a function whose calls are tasks, as `delayed` does.
    Delay,
    /// It calls its `target` with its `args`, beside other threads.
    Thread,
    /// It gives the member of its first argument, as `Future.result` does.
    Member,
    /// It gives the members of its first argument, as `list`, `tqdm` and `as_completed` do.
    Collect,
    /// An expression for the column that its argument names.
    Column,
    /// It groups a table by the columns that its arguments name.
    Group,
    /// It makes a table, whose columns have the dtypes of a dictionary's entries.
    Table,
    /// It gives a text of its first argument, with the keys of each dictionary sorted.
    SortedText,
    Jit,
    Prange,
    Range,
    Enumerate,
    Zip,
    Chain,
    Sorted,
    Extreme,
    Len,
    Next,
    Reduce,
    Partial,
    Super,
    Type,
    Copy,
    Dict,
    DefaultDict,
    FromKeys,
    Get,
    SetDefault,
    Keys,
    Values,
    Items,
    Append,
    Extend,
    Remove,
    Pop,
    Sort,
    Index,
    SetAlgebra,
}
