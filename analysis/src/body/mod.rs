//! Lowers a function's syntax to a body and a source map, and resolves its names.

mod arguments;
mod builtin_calls;
mod calls;
mod columnwise;
mod constants;
mod expressions;
mod field_uses;
mod loops;
mod lower;
mod nesting;
mod problem;
mod records;
mod tables;

use std::sync::Arc;

use lanekeeper_lattice::body::Body;
use lanekeeper_lattice::table::WrittenTable;
use lanekeeper_plan::entry::SourceMap;
use lanekeeper_syntax::TextRange;

use crate::db::Db;
use crate::names::items::{Function, FunctionKey, callee_named, constant_for_query};

pub use self::arguments::called_builtin;
pub use self::calls::called_function;
pub(crate) use self::nesting::nesting_of;
pub(crate) use self::problem::{Problem, Unresolved, Wording};
pub use self::tables::field_identity;

/// All that lowering one function gives.
#[derive(Debug, PartialEq)]
pub(crate) struct Lowered {
    body: Arc<Body>,
    /// Each function that is called, and how many times. A `Call` instruction holds an index into these.
    callees: Vec<(FunctionKey, u32)>,
    pub(crate) map: Arc<SourceMap>,
    pub(crate) field_uses: Vec<FieldUse>,
    pub(crate) problems: Vec<Problem>,
    /// Whether some statement has a syntax error.
    pub(crate) has_broken_statement: bool,
    /// The bindings that have no use, as indices into the map's locals. These are listed here, and the classes below
    /// are counted, so that a check need not go through every local of the file after each edit.
    pub(crate) unused_bindings: Vec<usize>,
    /// How many classes are written on its locals and its result.
    pub(crate) written_classes: usize,
}

/// One place where a field's name is written: in a literal, in a type or after a dot. The ranges count from the start of
/// the function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FieldUse {
    pub(crate) name: TextRange,
    /// The name, with the expression that a literal gives it.
    pub(crate) declaration: TextRange,
    /// The slot that holds the field's value.
    pub(crate) slot: u32,
}

#[salsa::tracked]
pub(crate) fn lowered<'db>(db: &'db dyn salsa::Database, function: Function<'db>) -> Lowered {
    let _span = tracing::debug_span!("lower", function = &*function.key(db).name).entered();
    lower::function(db, function)
}

/// This is a query of its own, so that a change to the source map alone stops here.
#[salsa::tracked]
pub(crate) fn body<'db>(db: &'db dyn salsa::Database, function: Function<'db>) -> Arc<Body> {
    lowered(db, function).body.clone()
}

pub fn source_map<'db>(db: &'db Db, function: Function<'db>) -> &'db Arc<SourceMap> {
    &lowered(db, function).map
}

/// The `table` calls of a function. A `Layout::Table` holds an index into these.
pub fn tables<'db>(db: &'db Db, function: Function<'db>) -> &'db [WrittenTable] {
    &body(db, function).tables
}

/// A function that another one calls, or a constant that it reads.
#[derive(Clone, Copy, PartialEq, salsa::SalsaValue)]
pub(crate) struct Callee<'db> {
    pub(crate) function: Function<'db>,
    /// How many calls of it are written.
    pub(crate) calls: u32,
}

/// A `Call` instruction of the function's body holds an index into these.
#[salsa::tracked]
pub(crate) fn callees<'db>(db: &'db dyn salsa::Database, function: Function<'db>) -> Vec<Callee<'db>> {
    let resolve = |(key, calls): &(FunctionKey, u32)| {
        let look_up = if key.is_constant { constant_for_query } else { callee_named };
        let function = look_up(db, key.file, key.name.clone()).expect("lowering found it in this revision");
        Callee { function, calls: *calls }
    };
    lowered(db, function).callees.iter().map(resolve).collect()
}
