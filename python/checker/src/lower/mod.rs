//! Turns a file's tree into units, with the positions kept apart.

mod expressions;
mod statements;
mod stores;
mod uses;

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::sync::Arc;

use lanekeeper_analysis::Code;
use lanekeeper_base::TextRange;
use ruff_python_ast as ast;
use ruff_text_size::Ranged;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use self::stores::Place;
use crate::contracts::{Comments, Contract, Mistake, range_of};
use crate::ir::{
    Definition, Expr, ExprKind, Name, Node, Parameter, ParameterKind, Scope, Slot, Unit, UnitId, UnitKind,
    Variable,
};
use crate::syntax::{Refusal, parse};

/// All that is kept of a file's tree.
#[derive(Debug, Default)]
pub(crate) struct Module {
    pub(crate) units: FxHashMap<UnitId, Placed>,
    /// The units that no function encloses. The others are checked with the one that does.
    pub(crate) roots: Vec<UnitId>,
    pub(crate) bindings: FxHashMap<Name, Binding>,
    /// The functions that may assign or mutate each global.
    pub(crate) global_writers: FxHashMap<Name, Vec<UnitId>>,
    pub(crate) star_imports: Vec<Name>,
    /// The top-level names of the modules that it imports, at any depth.
    pub(crate) imported: BTreeSet<Name>,
    /// The qualified names of its calls that may seed a generator.
    pub(crate) seed_calls: BTreeSet<String>,
    pub(crate) contracts: Vec<Contract>,
    pub(crate) has_comment: bool,
    pub(crate) mistakes: Vec<Mistake>,
}

#[derive(Debug)]
pub(crate) struct Placed {
    pub(crate) unit: Arc<Unit>,
    /// The range of each node.
    pub(crate) ranges: Vec<TextRange>,
    pub(crate) root: UnitId,
    /// The attributes, the imported members and the variables of other scopes that it reads.
    pub(crate) mentions: Vec<Name>,
}

/// How a module gives one of its names a value.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Binding {
    /// Only by definitions and imports, so its value is known without following the top level.
    Defined(Vec<Definition>),
    Computed,
    /// A function declares it `global`.
    Shared,
}

pub(crate) fn lower(text: &str) -> Module {
    let parsed = match parse(text) {
        Ok(parsed) => parsed,
        Err(refusal) => {
            let offset = if let Refusal::TooDeep(offset) = refusal { offset } else { 0 };
            let range = TextRange::empty(offset.into());
            let mistake = Mistake { code: Code::LimitExceeded, range, message: refusal.to_string() };
            return Module { mistakes: vec![mistake], ..Module::default() };
        }
    };
    let mut lowerer = Lowerer {
        text,
        comments: Comments::new(text, parsed.tokens()),
        module: Module::default(),
        current: Builder { ranges: vec![TextRange::default()], ..Builder::default() },
        enclosing: Vec::new(),
        repeats: FxHashMap::default(),
        aliases: FxHashMap::default(),
        seed_calls: FxHashSet::default(),
        compared: None,
    };
    lowerer.current.unit.body = lowerer.block(&parsed.syntax().body);
    let top_level = std::mem::take(&mut lowerer.current);
    lowerer.store(top_level);

    let Lowerer { comments, mut module, aliases, seed_calls, .. } = lowerer;
    for call in seed_calls {
        let (head, rest) = call.split_at(call.find('.').unwrap_or(call.len()));
        module.seed_calls.extend(aliases.get(head).map(|qualified| format!("{qualified}{rest}")));
    }
    module.has_comment = comments.is_any;
    (module.contracts, module.mistakes) = comments.finish();
    let mut reported_until = None;
    for error in parsed.errors() {
        // A parser that has lost its way says several things about one line.
        let start = text.floor_char_boundary(error.location.start().into());
        if reported_until.is_some_and(|end| start <= end) {
            continue;
        }
        let line_end = text[start..].find(['\n', '\r']).map_or(text.len(), |length| start + length);
        reported_until = Some(line_end);
        let end = text.floor_char_boundary(error.location.end().into()).clamp(start, line_end);
        let range = TextRange::new((start as u32).into(), (end as u32).into());
        let message = format!("{}.", error.error.to_string().trim_end_matches('.'));
        module.mistakes.push(Mistake { code: Code::SyntaxError, range, message });
    }
    module
}

/// A unit that is being lowered.
#[derive(Default)]
struct Builder {
    id: UnitId,
    root: UnitId,
    unit: Unit,
    ranges: Vec<TextRange>,
    slots: FxHashMap<Name, Slot>,
    /// The variables of the comprehensions that are open, innermost last.
    shadows: Vec<(Name, Slot)>,
    is_in_function: bool,
    /// The variables that it may assign or mutate.
    written: BTreeSet<Slot>,
    /// The places that its variables may be other names for, or for a part of.
    aliased: FxHashMap<Name, Vec<Place>>,
    mentions: Vec<Name>,
}

struct Lowerer<'a> {
    text: &'a str,
    comments: Comments,
    module: Module,
    current: Builder,
    enclosing: Vec<Builder>,
    /// How many units of each name each unit has so far.
    repeats: FxHashMap<(UnitId, Name), u32>,
    /// What each imported name stands for, whatever its scope.
    aliases: FxHashMap<Name, String>,
    seed_calls: FxHashSet<&'a str>,
    /// The two sides of the enclosing `if a < b`.
    compared: Option<[&'a str; 2]>,
}

impl<'a> Lowerer<'a> {
    fn source(&self, node: &impl Ranged) -> &'a str {
        self.text.get(node.start().into()..node.end().into()).unwrap_or_default()
    }

    fn node(&mut self, node: &impl Ranged) -> Node {
        self.current.ranges.push(range_of(node));
        self.current.ranges.len() as Node - 1
    }

    fn make(&mut self, node: &impl Ranged, kind: ExprKind) -> Expr {
        Expr { node: self.node(node), kind }
    }

    fn new_slot(&mut self, name: &Name, scope: Scope) -> Slot {
        self.current.unit.variables.push(Variable { name: name.clone(), scope });
        self.current.unit.variables.len() as Slot - 1
    }

    fn slot(&mut self, name: &Name) -> Slot {
        let shadow = self.current.shadows.iter().rev().find(|(shadow, _)| shadow == name);
        if let Some(&slot) = shadow.map(|(_, slot)| slot).or_else(|| self.current.slots.get(name)) {
            return slot;
        }
        let scope = if self.current.unit.kind == UnitKind::Module { Scope::Global } else { Scope::Free };
        let slot = self.new_slot(name, scope);
        self.current.slots.insert(name.clone(), slot);
        slot
    }

    /// The slot of a name that is being read.
    fn read(&mut self, name: &Name) -> Slot {
        let slot = self.slot(name);
        if self.current.unit.variables[slot as usize].scope != Scope::Local {
            self.current.mentions.push(name.clone());
        }
        slot
    }

    /// The slot of a name that is being bound, by `definition` if there is one.
    fn bind(&mut self, name: &Name, definition: Option<&Definition>) -> Slot {
        let slot = self.slot(name);
        self.current.written.insert(slot);
        let scope = &mut self.current.unit.variables[slot as usize].scope;
        if *scope == Scope::Free {
            *scope = Scope::Local;
        } else if *scope == Scope::Global {
            let binding = self.module.bindings.entry(name.clone()).or_insert(Binding::Defined(Vec::new()));
            match (binding, definition) {
                (binding, _) if self.current.unit.kind != UnitKind::Module => *binding = Binding::Shared,
                (Binding::Shared, _) => {}
                (Binding::Defined(all), Some(definition)) if all.contains(definition) => {}
                (Binding::Defined(all), Some(definition)) if all.len() < 4 => all.push(definition.clone()),
                (binding, _) => *binding = Binding::Computed,
            }
        }
        slot
    }

    /// Lowers a unit in the current one, with `fill`.
    fn unit(&mut self, name: Name, at: &impl Ranged, kind: UnitKind, fill: impl FnOnce(&mut Self)) -> UnitId {
        let parent = &mut self.current;
        let repeat = self.repeats.entry((parent.id, name.clone())).or_default();
        *repeat += 1;
        let id = UnitId(FxBuildHasher.hash_one((parent.id, name.as_str(), *repeat)) | 1);
        parent.unit.children.push(id);
        let class = (parent.unit.kind == UnitKind::Class).then_some(parent.id);
        let builder = Builder {
            id,
            root: if parent.is_in_function { parent.root } else { id },
            unit: Unit { name, kind, class, ..Unit::default() },
            ranges: vec![range_of(at)],
            is_in_function: parent.is_in_function || kind != UnitKind::Class,
            ..Builder::default()
        };
        self.enclosing.push(std::mem::replace(&mut self.current, builder));
        fill(self);
        let parent = self.enclosing.pop().expect("pushed above");
        let builder = std::mem::replace(&mut self.current, parent);
        if self.current.is_in_function {
            self.current.unit.has_contract |= builder.unit.has_contract;
            self.current.unit.mentions_order |= builder.unit.mentions_order;
        }
        self.store(builder);
        id
    }

    fn store(
        &mut self,
        Builder { id, root, mut unit, ranges, written, is_in_function, mentions, .. }: Builder,
    ) {
        for variable in written.into_iter().map(|slot| &unit.variables[slot as usize]) {
            // In a nested function, a free name is more likely to be the enclosing function's.
            if is_in_function
                && (variable.scope == Scope::Global || variable.scope == Scope::Free && root == id)
            {
                unit.stored_globals.push(variable.name.clone());
                self.module.global_writers.entry(variable.name.clone()).or_default().push(id);
            }
        }
        unit.size = ranges.len() as u32;
        if root == id {
            self.module.roots.push(id);
        }
        self.module.units.insert(id, Placed { unit: Arc::new(unit), ranges, root, mentions });
    }

    fn parameters(&mut self, written: &ast::Parameters) {
        let positional = written.posonlyargs.iter().chain(&written.args);
        let positional =
            positional.map(|it| (&it.parameter, it.default.as_deref(), ParameterKind::Positional));
        let keyword_only = written
            .kwonlyargs
            .iter()
            .map(|it| (&it.parameter, it.default.as_deref(), ParameterKind::KeywordOnly));
        let all: Vec<_> = positional
            .chain(written.vararg.as_deref().map(|it| (it, None, ParameterKind::Rest)))
            .chain(keyword_only)
            .chain(written.kwarg.as_deref().map(|it| (it, None, ParameterKind::Keywords)))
            .collect();
        for &(parameter, default, kind) in &all {
            let default = default.map(|default| self.expression(default));
            let annotation = parameter.annotation.as_deref().map(|annotation| self.expression(annotation));
            let node = self.node(&parameter.name);
            self.current.unit.parameters.push(Parameter { node, slot: 0, kind, default, annotation });
        }
        // The names in decorators, defaults and annotations are those of the enclosing scope.
        self.current.slots.clear();
        for (index, (parameter, ..)) in all.into_iter().enumerate() {
            self.current.unit.parameters[index].slot = self.bind(&parameter.name.id, None);
        }
    }
}
