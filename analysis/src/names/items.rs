//! What a file declares: its functions.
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
    /// How many earlier functions of the file have this name. Calls reach only the first.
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
        let index = declared(db, key.file).index[&(key.name.clone(), key.repeat)];
        function_ranges(db, key.file)[index]
    }
}

impl FunctionKey {
    /// The function that has this key in the present revision.
    pub fn function<'db>(&self, db: &'db Db) -> Option<Function<'db>> {
        let declared = declared(db, self.file);
        declared.index.get(&(self.name.clone(), self.repeat)).map(|&index| declared.functions[index])
    }
}

#[derive(PartialEq, salsa::SalsaValue)]
struct Declarations<'db> {
    functions: Vec<Function<'db>>,
    /// The index in `functions` for each name and [`FunctionKey::repeat`].
    index: FxHashMap<(Name, u32), usize>,
}

#[salsa::tracked]
fn declared(db: &dyn salsa::Database, file: File) -> Declarations<'_> {
    let mut declared = Declarations { functions: Vec::new(), index: FxHashMap::default() };
    let mut seen = FxHashMap::<Name, u32>::default();
    for function in file.parse(db).file().functions() {
        let name = Name::from(function.name().as_ref().map_or("", |name| name.text()));
        let repeat = *seen.entry(name.clone()).and_modify(|count| *count += 1).or_default();
        declared.index.insert((name.clone(), repeat), declared.functions.len());
        let green = Green(function.syntax().green().to_owned());
        declared.functions.push(Function::new(db, FunctionKey { file, name, repeat }, green));
    }
    declared
}

/// A file's functions, in written order.
pub fn functions(db: &Db, file: File) -> &[Function<'_>] {
    &declared(db, file).functions
}

#[salsa::tracked]
fn function_ranges(db: &dyn salsa::Database, file: File) -> Vec<TextRange> {
    file.parse(db).file().functions().map(|function| function.range()).collect()
}

/// The function that holds `offset`, or ends there.
pub fn function_at(db: &Db, file: File, offset: TextSize) -> Option<Function<'_>> {
    let ranges = function_ranges(db, file);
    let index = ranges.partition_point(|range| range.start() <= offset).checked_sub(1)?;
    ranges[index].contains_inclusive(offset).then(|| functions(db, file)[index])
}

pub fn function_named(db: &Db, file: File, name: Name) -> Option<Function<'_>> {
    FunctionKey { file, name, repeat: 0 }.function(db)
}

/// [`function_named`] for a query, which then does not run again when other functions come and go.
///
/// Only for queries: salsa interns the name, and never frees what is interned outside one.
#[salsa::tracked(returns(copy))]
pub(crate) fn callee_named(db: &dyn salsa::Database, file: File, name: Name) -> Option<Function<'_>> {
    function_named(db, file, name)
}
