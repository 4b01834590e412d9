//! What a file declares: its functions and its constants.
//!
//! A constant is a [`Function`] too, without parameters, which is called wherever its name is read. Only
//! [`functions`] and [`function_named`] leave constants out.
//!
//! `declared` runs after every edit, and is cheap. Everything after it hangs on one function's green
//! node, or on a name lookup that has a query of its own, so an edit or a new function leaves the
//! other functions' work standing.

use lanekeeper_lattice::signature::Name;
use lanekeeper_syntax::ast::{self, AstNode};
use lanekeeper_syntax::{GreenNode, SyntaxNode, TextRange, TextSize};
use rustc_hash::FxHashMap;

use crate::db::{Db, File};

/// Names a function across revisions.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FunctionKey {
    pub file: File,
    pub name: Name,
    pub is_constant: bool,
    /// How many earlier declarations of this kind in the file have this name. Calls reach only the first.
    pub repeat: u32,
}

#[salsa::tracked(debug)]
pub struct Function<'db> {
    pub key: FunctionKey,
    #[tracked]
    green: Green,
}

/// A function's green node, which is compared by address first.
///
/// An edit leaves the other functions' nodes in place, and rowan would compare even those child by child.
#[derive(Clone, Debug)]
#[allow(unreachable_pub, reason = "salsa names it in a public impl")]
pub struct Green(GreenNode);

impl PartialEq for Green {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(&*self.0, &*other.0) || self.0 == other.0
    }
}

impl<'db> Function<'db> {
    /// The function's tree on its own, so that its ranges count from the function's start.
    pub fn syntax(self, db: &'db Db) -> ast::Function {
        ast::Function::cast(SyntaxNode::new_root(self.green(db).0.clone()))
            .expect("made from a function node")
    }

    /// Where it is in its file.
    pub fn range(self, db: &'db Db) -> TextRange {
        let key = self.key(db);
        let index = declared(db, key.file).index[key];
        function_ranges(db, key.file)[index]
    }
}

impl FunctionKey {
    /// The function that has this key in the present revision.
    pub fn function<'db>(&self, db: &'db Db) -> Option<Function<'db>> {
        let declared = declared(db, self.file);
        declared.index.get(self).map(|&index| declared.all[index])
    }
}

#[derive(Default, PartialEq, salsa::SalsaValue)]
struct Declarations<'db> {
    all: Vec<Function<'db>>,
    functions: Vec<Function<'db>>,
    constants: Vec<Function<'db>>,
    /// The index of each in `all`.
    index: FxHashMap<FunctionKey, usize>,
}

#[salsa::tracked]
fn declared(db: &dyn salsa::Database, file: File) -> Declarations<'_> {
    let mut declared = Declarations::default();
    let mut seen = FxHashMap::<(Name, bool), u32>::default();
    for syntax in file.parse(db).file().declarations() {
        let name = Name::from(syntax.name().as_ref().map_or("", |name| name.text()));
        let is_constant = syntax.is_constant();
        let repeat = *seen.entry((name.clone(), is_constant)).and_modify(|count| *count += 1).or_default();
        let key = FunctionKey { file, name, is_constant, repeat };
        declared.index.insert(key.clone(), declared.all.len());
        let function = Function::new(db, key, Green(syntax.syntax().green().to_owned()));
        declared.all.push(function);
        if is_constant {
            declared.constants.push(function);
        } else {
            declared.functions.push(function);
        }
    }
    declared
}

/// A file's functions and constants, in written order.
pub fn declarations(db: &Db, file: File) -> &[Function<'_>] {
    &declared(db, file).all
}

/// A file's functions, in written order.
pub fn functions(db: &Db, file: File) -> &[Function<'_>] {
    &declared(db, file).functions
}

/// A file's constants, in written order.
pub fn constants(db: &Db, file: File) -> &[Function<'_>] {
    &declared(db, file).constants
}

#[salsa::tracked]
fn function_ranges(db: &dyn salsa::Database, file: File) -> Vec<TextRange> {
    file.parse(db).file().declarations().map(|function| function.range()).collect()
}

/// The function or the constant that holds `offset`, or ends there.
pub fn function_at(db: &Db, file: File, offset: TextSize) -> Option<Function<'_>> {
    let ranges = function_ranges(db, file);
    let index = ranges.partition_point(|range| range.start() <= offset).checked_sub(1)?;
    ranges[index].contains_inclusive(offset).then(|| declarations(db, file)[index])
}

pub fn function_named(db: &Db, file: File, name: Name) -> Option<Function<'_>> {
    FunctionKey { file, name, is_constant: false, repeat: 0 }.function(db)
}

pub fn constant_named(db: &Db, file: File, name: Name) -> Option<Function<'_>> {
    FunctionKey { file, name, is_constant: true, repeat: 0 }.function(db)
}

/// [`function_named`] for a query, which then does not run again when other functions come and go.
///
/// Only for queries: salsa interns the name, and never frees what is interned outside one.
#[salsa::tracked(returns(copy))]
pub(crate) fn callee_named(db: &dyn salsa::Database, file: File, name: Name) -> Option<Function<'_>> {
    function_named(db, file, name)
}

/// [`constant_named`] for a query, as [`callee_named`] is for functions.
#[salsa::tracked(returns(copy))]
pub(crate) fn constant_for_query(db: &dyn salsa::Database, file: File, name: Name) -> Option<Function<'_>> {
    constant_named(db, file, name)
}
