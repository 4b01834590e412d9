//! Variables, globals, imports and attributes.

use std::sync::Arc;

use lanekeeper_analysis::File;

use super::calls::Call;
use super::summaries::{stored, stored_global};
use super::{Flow, Reach};
use crate::catalogue;
use crate::ir::{Definition, Name, Scope, Site, Slot, UnitId, UnitKey, UnitKind};
use crate::lower::Binding;
use crate::source;
use crate::stars::{self, Provider};
use crate::values::{Aspect, Cell, Closure, FrameId, Kind, Turn, Value};

/// How many re-exports, bases or class members may be resolved one for another.
const MAX_LOOKUPS: u32 = 40;
/// A longer qualified name is in no catalogue. Without a bound, `x = x.next` would never settle.
const MAX_PATH_BYTES: usize = 160;

fn dotted(prefix: &str, name: &str) -> Name {
    Name::concat(&[prefix, if prefix.ends_with('.') { "" } else { "." }, name])
}

impl<'db> Flow<'db> {
    /// Runs a lookup that may lead to others, unless too many are open.
    pub(super) fn nested_lookup<T>(&mut self, lookup: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.heap.spend(2);
        if self.lookups >= MAX_LOOKUPS || self.lookups > 4 && self.is_over_budget() {
            return None;
        }
        self.lookups += 1;
        let found = lookup(self);
        self.lookups -= 1;
        found
    }

    /// The cell of a variable of this function or an enclosing one. A global has none.
    fn local_cell(&self, slot: Slot) -> Option<Cell> {
        let frame = self.frame();
        let variable = &frame.unit.variables[slot as usize];
        match variable.scope {
            Scope::Local => return Some(frame.base + slot),
            Scope::Global => return None,
            Scope::Free | Scope::Nonlocal => {}
        }
        let mut enclosing = std::iter::successors(frame.parent, |id| self.frames[*id].parent);
        enclosing.find_map(|id| {
            let frame = self.frames[id];
            let slots = frame.unit.variables.iter().zip(frame.base..);
            let mut cells = slots.filter(|(it, _)| it.scope == Scope::Local && it.name == variable.name);
            cells
                .find(|(_, cell)| frame.unit.kind != UnitKind::Class && !self.heap.get(*cell).is_never())
                .map(|it| it.1)
        })
    }

    pub(super) fn variable_cell(&mut self, slot: Slot, site: Site) -> Cell {
        let frame = self.frame();
        let name = &frame.unit.variables[slot as usize].name;
        self.local_cell(slot).unwrap_or_else(|| self.global_cell(frame.key.file, name, site))
    }

    pub(super) fn load(&mut self, slot: Slot, site: Site) -> Value {
        let frame = self.frame();
        let name = &frame.unit.variables[slot as usize].name;
        if let Some(cell) = self.local_cell(slot) {
            let value = self.heap.get(cell);
            if !value.is_never() {
                return value.clone();
            }
            if frame.unit.kind != UnitKind::Class {
                // No path has bound it yet, though a later pass over a loop may.
                return Value::of(Kind::Unknown);
            }
            if let Some(member) = self.own_member(frame.key, frame.parent, name) {
                return member;
            }
        }
        self.global(frame.key.file, name, site).unwrap_or_else(|| {
            let builtin = dotted("builtins", name);
            let has_stars = !source::imports(self.db, frame.key.file).stars.is_empty();
            let value = Value::of(Kind::Path(builtin.clone()));
            if has_stars && !name.starts_with("__") && catalogue::call(&builtin).is_none() {
                return value
                    .marked(&self.unseen(site, || format!("`{name}`, which may come from an `import *`")));
            }
            value
        })
    }

    pub(super) fn binding(&mut self, file: File, name: &Name) -> Option<&'db Binding> {
        let db = self.db;
        let known = self.bindings.entry((file, name.clone()));
        *known.or_insert_with(|| source::binding(db, file, name.clone()).as_ref())
    }

    pub(super) fn global_cell(&mut self, file: File, name: &Name, site: Site) -> Cell {
        if let Some(cell) = self.globals.get(&(file, name.clone())) {
            return *cell;
        }
        let is_running = self.root == UnitKey { file, id: UnitId::MODULE };
        let mut value = Value::default();
        if !is_running && let Some(binding @ (Binding::Computed | Binding::Shared)) = self.binding(file, name)
        {
            value = match self.reach.modules.checked_sub(1) {
                Some(modules) => {
                    let reach = Reach { modules, ..self.reach };
                    stored(self.db, file, UnitId::MODULE, reach, name.clone())
                        .clone()
                        .unwrap_or_else(Value::unknown)
                }
                None => Value::unknown().marked(&self.beyond_limits(site)),
            };
            if *binding == Binding::Shared {
                value.join(&Value::unknown());
            }
            value.join(&self.written_by_functions(file, name));
            if value.kind.is_mutable() {
                value = Value::alias(self.heap.preexisting(value));
            }
        }
        let cell = self.heap.preexisting(value);
        self.globals.insert((file, name.clone()), cell);
        cell
    }

    /// What functions may have left in a global, before one that is checked alone is called.
    fn written_by_functions(&self, file: File, name: &Name) -> Value {
        let mut value = Value::default();
        let is_alone = self.reach.is_thorough && self.root.id != UnitId::MODULE;
        let Some(methods) = self.reach.methods.checked_sub(1).filter(|_| is_alone) else { return value };
        let reach = Reach { methods, ..self.reach };
        for id in source::global_writers(self.db, file, name.clone()) {
            self.heap.spend(1);
            stored_global(self.db, file, *id, reach, name.clone()).iter().for_each(|left| value.join(left));
        }
        value
    }

    /// The value of a module's name, which it binds itself or imports with `*`.
    fn global(&mut self, file: File, name: &Name, site: Site) -> Option<Value> {
        let cell = self.global_cell(file, name, site);
        if !self.heap.get(cell).is_never() {
            let value = self.heap.get(cell).clone();
            if file != self.root.file && !value.cells.is_empty() {
                self.need_definitions();
            }
            return Some(value);
        }
        let db = self.db;
        self.nested_lookup(|flow| match flow.binding(file, name) {
            Some(Binding::Defined(definitions)) => {
                let mut value = Value::default();
                definitions
                    .iter()
                    .for_each(|definition| value.join(&flow.define(file, None, definition, site)));
                if value.cells.is_empty()
                    && value.parts.is_none()
                    && !matches!(&value.kind, Kind::Function(it) if it.frame.is_some())
                {
                    let cell = flow.heap.preexisting(value.clone());
                    flow.globals.insert((file, name.clone()), cell);
                }
                Some(value)
            }
            Some(Binding::Computed | Binding::Shared) => None,
            None if source::imports(db, file).stars.is_empty() => None,
            None => match stars::provider(db, file, name.clone()).as_ref()? {
                Provider::Module(other) => flow.global(*other, name, site),
                Provider::Library(path) => Some(Value::of(Kind::Path(path.clone()))),
            },
        })
    }

    pub(super) fn define(
        &mut self,
        file: File,
        frame: Option<FrameId>,
        definition: &Definition,
        site: Site,
    ) -> Value {
        match definition {
            Definition::Import { module, member } => {
                let module = self
                    .module(file, module.clone())
                    .unwrap_or_else(|| Value::of(Kind::Path(module.clone())));
                match member {
                    Some(member) => self.attribute(&module, member, site),
                    None => module,
                }
            }
            Definition::Class(id) => Value::of(Kind::Class(UnitKey { file, id: *id }, self.capturing(frame))),
            Definition::Function { id, is_decorated } => {
                let closure = Closure {
                    unit: UnitKey { file, id: *id },
                    frame: self.capturing(frame),
                    jit: None,
                    mode: None,
                };
                if *is_decorated {
                    self.apart_from_definitions(|flow| flow.decorate(closure))
                } else {
                    Value::of(Kind::Function(Arc::new(closure)))
                }
            }
        }
    }

    /// The nearest frame whose variables a definition in `frame` can see.
    fn capturing(&self, frame: Option<FrameId>) -> Option<FrameId> {
        let defining = self.frames[frame?];
        match defining.unit.kind {
            UnitKind::Class => self.capturing(defining.parent),
            UnitKind::Module if self.now().comprehensions.is_empty() => None,
            _ => frame,
        }
    }

    /// A module or a folder of the project.
    fn module(&self, importer: File, name: Name) -> Option<Value> {
        let modules = importer.modules(self.db);
        let is_own = !modules.is_empty()
            && (modules.contains_key(name.as_str()) || {
                let prefix = dotted(&name, "").to_string();
                modules.range(prefix.clone()..).next().is_some_and(|(key, _)| key.starts_with(&prefix))
            });
        is_own.then(|| Value::of(Kind::Module { importer, name }))
    }

    fn module_member(&mut self, importer: File, module: &Name, name: &Name, site: Site) -> Value {
        let path = dotted(module, name);
        let submodule = self.module(importer, path.clone());
        // In a package's own `__init__.py`, `from . import x` names the module and not itself.
        let file = importer
            .modules(self.db)
            .get(module.as_str())
            .filter(|file| **file != importer || submodule.is_none());
        let member = file.and_then(|file| self.global(*file, name, site));
        member.or(submodule).unwrap_or_else(|| {
            Value::unknown()
                .marked(&self.unseen(site, || format!("`{path}`, which was not found in the project")))
        })
    }

    pub(super) fn attribute(&mut self, base: &Value, name: &Name, site: Site) -> Value {
        let contents = self.heap.read(base);
        let mut value = Value::default();
        for kind in contents.kind.alternatives() {
            value.join(&match kind {
                Kind::None | Kind::Optional => continue,
                Kind::Module { importer, name: module } => self.module_member(*importer, module, name, site),
                Kind::Path(path) => self.path_member(path, name, site),
                Kind::Class(class, frame) => self.class_attribute(*class, *frame, name),
                Kind::Instance { .. } => self.instance_attribute(base, kind, name, site),
                Kind::Super(class) => self.super_attribute(&contents.key(), *class, name, site),
                _ => self.library_attribute(base, &contents, kind, name, site),
            });
        }
        if value.is_never() {
            value.join(&Value::of(Kind::Unknown));
        }
        if base.turn != Turn::Shared {
            value.turn = Turn::Own;
        }
        if contents.kind.library().is_none() && contents.kind != Kind::Unknown {
            value.marks.extend(&contents.marks.without(&[Aspect::Order, Aspect::Split]));
        }
        value
    }

    fn path_member(&mut self, path: &Name, name: &Name, site: Site) -> Value {
        if path.len() > MAX_PATH_BYTES {
            return Value::unknown();
        }
        let path = dotted(path, name);
        match catalogue::attribute(&path) {
            Some(entry) if entry.rows[0].sets.is_empty() => {
                self.call_library(&path, entry, &Call::new(site, []))
            }
            _ => Value::of(Kind::Path(path)),
        }
    }

    /// The kinds of array that a value of unknown kind may be, in the current file.
    pub(super) fn imported_arrays(&self) -> &'db [&'static str] {
        &source::imports(self.db, self.frame().key.file).arrays
    }

    fn library_attribute(
        &mut self,
        base: &Value,
        contents: &Value,
        kind: &Kind,
        name: &Name,
        site: Site,
    ) -> Value {
        if let Some(field) = contents.field(name).filter(|_| *kind == Kind::Unknown) {
            return field.clone().marked(&contents.marks);
        }
        let known = kind.prefix();
        let prefixes = if *kind == Kind::Unknown { self.imported_arrays() } else { known.as_slice() };
        let mut value = Value::default();
        for prefix in prefixes {
            let path = dotted(prefix, name);
            if let Some(entry) = catalogue::attribute(&path) {
                value.join(&self.call_library(&path, entry, &Call::new(site, [base.clone()])));
            }
        }
        if !value.is_never() {
            return value;
        }
        if known.is_some_and(|prefix| catalogue::call(&dotted(prefix, name)).is_some()) {
            let mut method = Value::of(Kind::Method(name.clone()));
            method.parts_mut().key = self.heap.share(base.clone());
            return method;
        }
        // What has keys for its groups is a table's `groupby`.
        if known.is_some_and(catalogue::is_table)
            || kind.library().is_some() && !contents.positions().is_empty()
        {
            return self.column(contents, name);
        }
        let marks = contents.marks.clone().and(&self.heap.inner_marks(contents));
        Value { owner: base.cells.first().copied().or(base.owner), ..Value::unknown().marked(&marks) }
    }
}
