//! Modes, such as a seed or a thread limit, which one call turns on for those that follow.

use super::summaries::top_level_modes;
use super::{Flow, Reach};
use crate::ir::{Name, UnitId};
use crate::source;
use crate::values::{Kind, Marks, Value};

impl Flow<'_> {
    /// Turns a mode on, with the marks of its setting, or off.
    pub(super) fn set_mode(&mut self, name: &'static str, setting: Option<Marks>) {
        if name.starts_with("seed:") && self.reach.is_thorough {
            // A seed is also kept as a global, so that the heap tells on which paths it has been set.
            let seed =
                setting.as_ref().map(|marks| Value::int().marked(marks).marked(&self.lasting_control()));
            let cell = self.globals.entry((self.root.file, Name::new_static(name)));
            let cell = *cell.or_insert_with(|| self.heap.preexisting(Value::of(Kind::Optional)));
            self.heap.set(cell, seed.unwrap_or_else(Value::none));
        }
        self.modes.insert(name, setting);
    }

    /// The marks of a mode's setting, if it is on.
    pub(super) fn mode(&self, name: &'static str) -> Option<Marks> {
        let Some(setting) = self.modes.get(name) else { return self.initial_mode(name) };
        let Some(cell) = self.globals.get(&(self.root.file, Name::new_static(name))) else {
            return setting.clone();
        };
        let seed = self.heap.get(*cell);
        let paths = seed.kind.alternatives().iter().map(|kind| match kind {
            Kind::Optional => self.initial_mode(name),
            Kind::None => None,
            _ => Some(seed.marks.clone()),
        });
        let paths: Vec<_> = paths.collect();
        let marks = paths.iter().flatten().cloned().reduce(|all, marks| all.and(&marks))?;
        // Draws have added to the setting since.
        let marks = marks.and(&setting.clone().unwrap_or_default());
        if paths.iter().all(Option::is_some) {
            return Some(marks);
        }
        let site = self.stack.last().map_or(self.root.site(0), |now| now.statement);
        Some(marks.and(&self.unseen(site, || "a generator that is seeded on only some paths".to_owned())))
    }

    /// The same when this run starts.
    fn initial_mode(&self, name: &str) -> Option<Marks> {
        if !self.reach.is_thorough {
            return None;
        }
        let (db, file) = (self.db, self.root.file);
        let is_alone = self.root.id != UnitId::MODULE;
        let is_seed = name.starts_with("seed:");
        let imported = || file.modules(db).values().copied();
        let seeds = |file: &_| source::seeds(db, *file).contains(&name);
        // The top levels of the imports have run by now, and for a function so has that of its own file.
        let left_by = |other| {
            let reach = Reach { modules: self.reach.modules.checked_sub(1)?, ..self.reach };
            let setting = top_level_modes(db, other, reach).iter().find(|(mode, _)| *mode == name);
            setting.map(|(_, marks)| marks.clone())
        };
        match (is_alone, is_seed) {
            (true, true) => {
                let mut project =
                    [file].into_iter().chain(imported()).chain(file.seeders(db).iter().copied());
                project.any(|file| seeds(&file)).then(Marks::default)
            }
            (true, false) => left_by(file).map(|_| Marks::default()),
            (false, _) => imported().filter(|other| !is_seed || seeds(other)).find_map(left_by),
        }
    }

    /// The modes that this run has turned on, each with the marks of its setting.
    pub(super) fn final_modes(&self) -> Vec<(&'static str, Marks)> {
        let mut modes: Vec<_> =
            self.modes.keys().filter_map(|mode| Some((*mode, self.mode(mode)?))).collect();
        modes.sort_unstable_by_key(|(mode, _)| *mode);
        modes
    }
}
