//! The queries on a file's text.
//!
//! `module` runs after every edit. The analysis reads it only through the small queries here, whose results hold
//! no positions, so an edit leaves standing the work on every function that does not reach it.

use std::sync::Arc;

use lanekeeper_analysis::{File, Span};
use rustc_hash::FxHashMap;

use crate::catalogue;
use crate::contracts::may_have_contracts;
use crate::ir::{Name, Site, Unit, UnitId};
use crate::lower::{Binding, Module, lower};

pub(crate) type Db = dyn salsa::Database;

#[salsa::tracked(no_eq)]
pub(crate) fn module(db: &dyn salsa::Database, file: File) -> Module {
    let _span = tracing::debug_span!("lower_python").entered();
    lower(file.text(db))
}

#[salsa::tracked]
pub(crate) fn unit(db: &dyn salsa::Database, file: File, id: UnitId) -> Option<Arc<Unit>> {
    module(db, file).units.get(&id).map(|placed| placed.unit.clone())
}

#[salsa::tracked]
pub(crate) fn binding(db: &dyn salsa::Database, file: File, name: Name) -> Option<Binding> {
    module(db, file).bindings.get(&name).cloned()
}

#[derive(Debug, PartialEq)]
pub(crate) struct Imports {
    pub(crate) stars: Vec<Name>,
    /// The kinds of array and table whose libraries the file imports.
    pub(crate) arrays: Vec<&'static str>,
}

#[salsa::tracked]
pub(crate) fn imports(db: &dyn salsa::Database, file: File) -> Imports {
    let module = module(db, file);
    let libraries =
        catalogue::libraries().iter().filter(|library| module.imported.contains(&*library.module));
    let mut arrays: Vec<_> = libraries
        .flat_map(|library| library.arrays.iter().chain(&library.tables))
        .map(String::as_str)
        .collect();
    arrays.sort_unstable();
    arrays.dedup();
    Imports { stars: module.star_imports.clone(), arrays }
}

/// Whether the text may call something with `seed` in its name. Far more files only hand a seed on, and this
/// spares reading and parsing those.
pub fn may_seed(text: &str) -> bool {
    let mut after = text.split("seed").skip(1);
    after.any(|rest| {
        let rest = rest.trim_start_matches(|letter: char| letter.is_alphanumeric() || letter == '_');
        rest.trim_start_matches(|sign: char| sign.is_whitespace() || matches!(sign, '\\' | ')'))
            .starts_with('(')
    })
}

/// The global generators that the file seeds anywhere, as the names of their modes.
#[salsa::tracked]
pub(crate) fn seeds(db: &dyn salsa::Database, file: File) -> Vec<&'static str> {
    if !may_seed(file.text(db)) {
        return Vec::new();
    }
    let entries = module(db, file).seed_calls.iter().filter_map(|name| catalogue::call(name));
    entries.flat_map(|entry| entry.rows).map(|row| row.sets.as_str()).collect()
}

#[salsa::tracked(returns(copy))]
pub(crate) fn has_comment(db: &dyn salsa::Database, file: File) -> bool {
    may_have_contracts(file.text(db)) && module(db, file).has_comment
}

pub(crate) fn span(db: &Db, site: Site) -> Span {
    let file = site.unit.file;
    let placed = module(db, file).units.get(&site.unit.id);
    Span {
        file,
        range: placed.and_then(|placed| placed.ranges.get(site.node as usize)).copied().unwrap_or_default(),
    }
}

/// The methods of a class that may write each field, and whether each mentions order.
#[salsa::tracked]
pub(crate) fn writers(
    db: &dyn salsa::Database,
    file: File,
    class: UnitId,
) -> FxHashMap<Name, Vec<(UnitId, bool)>> {
    let units = &module(db, file).units;
    let mut writers: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for id in units.get(&class).iter().flat_map(|class| &class.unit.children) {
        let method = &units[id].unit;
        for field in &method.stored_fields {
            writers.entry(field.clone()).or_default().push((*id, method.mentions_order));
        }
    }
    writers
}

/// The functions that may write a global.
#[salsa::tracked]
pub(crate) fn global_writers(db: &dyn salsa::Database, file: File, name: Name) -> Vec<UnitId> {
    module(db, file).global_writers.get(&name).cloned().unwrap_or_default()
}
