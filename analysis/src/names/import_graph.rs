//! What a file's `import` lines come to, and walks over the files that they lead to.
//!
//! A chain of imports can be very long, so nothing here recurses along one.

use lanekeeper_lattice::signature::Name;
use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::db::{Db, Defect, File, Importers};

#[salsa::tracked]
fn package_name(db: &dyn salsa::Database, file: File) -> Option<Name> {
    Some(file.parse(db).file().package()?.name()?.text().into())
}

/// What became of one `import` line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Import {
    Package(Name, File),
    /// The line, or the file that it names, has an error that is reported by itself.
    Broken,
    Unreadable(String),
    /// The file imports this one, directly or not.
    Cycle,
    /// An earlier import has this package name.
    RepeatedPackage(Name),
}

#[salsa::tracked]
pub fn imports(db: &dyn salsa::Database, file: File) -> Vec<Import> {
    let mut packages = FxHashSet::default();
    let mut outcomes = Vec::new();
    for &imported in file.imports(db) {
        let mut outcome = imported.map_or(Import::Broken, |imported| resolve(db, file, imported));
        if let Import::Package(name, _) = &outcome
            && !packages.insert(name.clone())
        {
            outcome = Import::RepeatedPackage(name.clone());
        }
        outcomes.push(outcome);
    }
    outcomes
}

fn resolve(db: &Db, file: File, imported: File) -> Import {
    match imported.defect(db) {
        Some(Defect::Unreadable(reason)) => return Import::Unreadable(reason.clone()),
        Some(Defect::TooLarge | Defect::NotUtf8(_) | Defect::Nul(_)) => return Import::Broken,
        None => {}
    }
    let Some(name) = package_name(db, imported) else { return Import::Broken };
    if import_each_other(db, file, imported) {
        Import::Cycle
    } else {
        Import::Package(name.clone(), imported)
    }
}

fn import_each_other(db: &Db, file: File, imported: File) -> bool {
    let cycles = import_cycles(db);
    file == imported || cycles.get(&file).is_some_and(|cycle| cycles.get(&imported) == Some(cycle))
}

/// The number of its cycle, for each file that is in one with other files.
///
/// This is one query for the whole database, since a search from each import would be quadratic in a chain.
#[salsa::tracked]
fn import_cycles(db: &dyn salsa::Database) -> FxHashMap<File, usize> {
    let mut graph = DiGraphMap::<File, ()>::new();
    for &file in Importers::get(db).files(db) {
        for &imported in file.imports(db).iter().flatten() {
            graph.add_edge(file, imported, ());
        }
    }
    let mut cycles = FxHashMap::default();
    for (number, members) in kosaraju_scc(&graph).into_iter().filter(|members| members.len() > 1).enumerate()
    {
        cycles.extend(members.into_iter().map(|member| (member, number)));
    }
    cycles
}

/// The file that `package` names in `file`.
pub fn imported_package(db: &Db, file: File, package: &str) -> Option<File> {
    imports(db, file).iter().find_map(|import| match import {
        Import::Package(name, imported) if **name == *package => Some(*imported),
        _ => None,
    })
}

/// Gives `file`, then all that it imports at any distance, each once. Missing files are among them.
pub fn with_imports(db: &Db, file: File) -> Vec<File> {
    imports_by_line(db, file, |_| true).into_iter().map(|(file, _)| file).collect()
}

/// Like [`with_imports`], and with each import the index of the line in `file` that leads to it.
///
/// The walk stays out of the imports for which `enter` is false.
pub(crate) fn imports_by_line(
    db: &Db,
    file: File,
    enter: impl Fn(File) -> bool,
) -> Vec<(File, Option<usize>)> {
    let mut found = vec![(file, None)];
    let mut seen = FxHashSet::from_iter([file]);
    let mut next = 0;
    while let Some(&(importer, line)) = found.get(next) {
        for (index, &imported) in importer.imports(db).iter().enumerate() {
            if let Some(imported) = imported
                && enter(imported)
                && seen.insert(imported)
            {
                found.push((imported, line.or(Some(index))));
            }
        }
        next += 1;
    }
    found
}

/// `files` and all that they import, each once, and each after its own imports unless they form a cycle.
///
/// The walk stays out of the imports for which `enter` is false.
pub fn imports_first(
    db: &Db,
    files: impl IntoIterator<Item = File>,
    enter: impl Fn(File) -> bool,
) -> Vec<File> {
    let mut ordered = Vec::new();
    let mut seen = FxHashSet::default();
    for start in files {
        if !seen.insert(start) {
            continue;
        }
        let mut path = vec![(start, start.imports(db).iter().flatten())];
        while let Some((file, imports)) = path.last_mut() {
            match imports.find(|&&imported| enter(imported) && seen.insert(imported)) {
                Some(&imported) => path.push((imported, imported.imports(db).iter().flatten())),
                None => {
                    ordered.push(*file);
                    path.pop();
                }
            }
        }
    }
    ordered
}
