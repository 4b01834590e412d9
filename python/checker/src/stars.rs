//! Where a name comes from that a file has only through `import *`.
//!
//! A package may gather hundreds of modules this way. Their names are put in one table, so that a lookup neither
//! searches each module nor comes to depend on each.

use lanekeeper_analysis::File;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::catalogue;
use crate::ir::Name;
use crate::source::{Db, imports, module};

/// Through how many modules a name may be handed on.
const MAX_DEPTH: usize = 40;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Provider {
    /// A module of the project binds it.
    Module(File),
    /// The catalogue has it under this qualified name.
    Library(Name),
}

#[salsa::tracked]
pub(crate) fn provider(db: &dyn salsa::Database, file: File, name: Name) -> Option<Provider> {
    imports(db, file).stars.iter().rev().find_map(|star| match file.modules(db).get(star.as_str()) {
        Some(other) => exports(db, *other).provider(&name),
        None => in_library(star, &name),
    })
}

fn in_library(library: &str, name: &str) -> Option<Provider> {
    let path = Name::concat(&[library, ".", name]);
    catalogue::call(&path).map(|_| Provider::Library(path))
}

/// All that `import *` takes from a module. A later import hides an earlier one, so it is gathered first.
#[derive(Default)]
struct Exports {
    /// The module that binds each name, and how many of `libraries` would hide it.
    names: FxHashMap<Name, (File, usize)>,
    /// The modules outside the project whose names it hands on.
    libraries: Vec<Name>,
}

impl Exports {
    fn provider(&self, name: &Name) -> Option<Provider> {
        let bound = self.names.get(name);
        let hiding = &self.libraries[..bound.map_or(self.libraries.len(), |(_, count)| *count)];
        let from_library = hiding.iter().find_map(|library| in_library(library, name));
        from_library.or(bound.map(|(file, _)| Provider::Module(*file)))
    }

    fn gather(&mut self, db: &Db, file: File, depth: usize, seen: &mut FxHashSet<File>) {
        if depth > MAX_DEPTH || !seen.insert(file) {
            return;
        }
        for name in bound_names(db, file) {
            self.names.entry(name.clone()).or_insert((file, self.libraries.len()));
        }
        for star in imports(db, file).stars.iter().rev() {
            match file.modules(db).get(star.as_str()) {
                Some(other) => self.gather(db, *other, depth + 1, seen),
                None => self.libraries.push(star.clone()),
            }
        }
    }
}

#[salsa::tracked(no_eq)]
fn exports(db: &dyn salsa::Database, file: File) -> Exports {
    let mut exports = Exports::default();
    exports.gather(db, file, 0, &mut FxHashSet::default());
    exports
}

/// Most edits leave this equal, and so leave the tables standing.
#[salsa::tracked]
fn bound_names(db: &dyn salsa::Database, file: File) -> FxHashSet<Name> {
    module(db, file).bindings.keys().cloned().collect()
}
