//! Which functions of a file without contracts may lead to a file that has some. Only they need every cause followed.
//!
//! The search goes by names alone, so it errs towards too many. Methods need no names of their own, because an
//! instance is reached only through its class or through something that mentions it.

use lanekeeper_analysis::File;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Definition, Name, UnitId};
use crate::lower::{Binding, Module};
use crate::source::{Db, has_comment, module};

/// Through how many imports a name is followed. A package's `__init__.py` that only hands it on counts as one.
const MAX_IMPORTS: u8 = 8;

/// A function or a class of the top level with all that is in it, an import, or the rest of the top level.
#[derive(Debug, Default, PartialEq)]
struct Item {
    units: Vec<UnitId>,
    /// The globals that it gives a value.
    gives: Vec<Name>,
    mentions: FxHashSet<Name>,
}

impl Item {
    fn add(&mut self, module: &Module, id: UnitId) {
        let placed = &module.units[&id];
        self.units.push(id);
        // A bare call such as `np.save(…)` counts as a write, but nothing is kept in an imported module's name.
        let is_variable =
            |name: &&Name| matches!(module.bindings.get(*name), Some(Binding::Computed | Binding::Shared));
        self.gives.extend(placed.unit.stored_globals.iter().filter(is_variable).cloned());
        self.mentions.extend(placed.mentions.iter().cloned());
    }

    fn add_with_children(&mut self, module: &Module, id: UnitId) {
        let mut pending = vec![id];
        while let Some(id) = pending.pop() {
            self.add(module, id);
            pending.extend(&module.units[&id].unit.children);
        }
    }
}

#[salsa::tracked]
fn items(db: &dyn salsa::Database, file: File) -> Vec<Item> {
    let module = module(db, file);
    let Some(top_level) = module.units.get(&UnitId::MODULE) else { return Vec::new() };
    let mut items = Vec::new();
    let mut rest = Item::default();
    rest.add(module, UnitId::MODULE);
    for id in &top_level.unit.children {
        let unit = &module.units[id].unit;
        if unit.name == "lambda" {
            rest.add_with_children(module, *id);
            continue;
        }
        // The top level applies its decorators.
        rest.mentions.extend(unit.decorator_names().cloned());
        let mut item = Item { gives: vec![unit.name.clone()], ..Item::default() };
        item.add_with_children(module, *id);
        items.push(item);
    }
    for (name, binding) in &module.bindings {
        let Binding::Defined(definitions) = binding else {
            rest.gives.push(name.clone());
            continue;
        };
        for definition in definitions {
            if let Definition::Import { member: Some(member), .. } = definition
                && member != name
            {
                let mentions = FxHashSet::from_iter([member.clone()]);
                items.push(Item { units: Vec::new(), gives: vec![name.clone()], mentions });
            }
        }
    }
    items.push(rest);
    items
}

/// The globals of a file and of its imports, this many deep, that may lead to a file with contracts.
#[salsa::tracked]
fn leading_names(db: &dyn salsa::Database, file: File, depth: u8) -> FxHashSet<Name> {
    let mut names = FxHashSet::default();
    for imported in file.modules(db).values().filter(|_| depth > 0) {
        names.extend(leading_names(db, *imported, depth - 1).iter().cloned());
    }
    if has_comment(db, file) {
        names.extend(items(db, file).iter().flat_map(|item| &item.gives).cloned());
    } else if !names.is_empty() {
        let (mut pending, others): (Vec<_>, Vec<_>) =
            items(db, file).iter().partition(|item| !item.mentions.is_disjoint(&names));
        let mut readers: FxHashMap<&Name, Vec<&Item>> = FxHashMap::default();
        for item in others.into_iter().filter(|_| !pending.is_empty()) {
            item.mentions.iter().for_each(|name| readers.entry(name).or_default().push(item));
        }
        while let Some(item) = pending.pop() {
            for name in &item.gives {
                names.insert(name.clone());
                pending.extend(readers.remove(name).into_iter().flatten());
            }
        }
    }
    names
}

/// The units of a file that may lead to another file with contracts.
pub(crate) fn leading_units(db: &Db, file: File) -> FxHashSet<UnitId> {
    let names = leading_names(db, file, MAX_IMPORTS);
    let leading = items(db, file).iter().filter(|item| !item.mentions.is_disjoint(names));
    leading.flat_map(|item| &item.units).copied().collect()
}
