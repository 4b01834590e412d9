//! Collects the completions for each kind of context.

use lanekeeper_analysis::catalogue::{BUILTINS, Builtin, CORE_NAMES, Parameter, Takes, builtins_named};
use lanekeeper_analysis::{
    Database, File, Function, Import, PREDEFINED_CONSTANTS, Span, called_function, constants, function_named,
    functions, imported_package, imports, local_classes, signature, source_map, visible_constant,
};
use lanekeeper_syntax::ast::{AstNode, Expr};
use lanekeeper_syntax::{SyntaxNode, TextRange};
use rustc_hash::FxHashSet;

use super::context::{CompletionContext, Keyword, OPERATORS};
use super::{Completion, CompletionKind as Kind, WantedColumns};
use crate::builtins::has_fixed_label_order;
use crate::cursor::{OpenCall, is_filled_by};
use crate::matching::closeness;
use crate::names::builtin_name;
use crate::records::{RecordResolver, fields};
use crate::tables::Table;

/// One answer holds at most this many values, and as many functions and fields.
pub(super) const MAX_OF_A_KIND: usize = 100;

pub(super) struct Collector<'db> {
    pub(super) db: &'db Database,
    pub(super) file: File,
    pub(super) function: Option<Function<'db>>,
    /// The token before the word. A half-typed scope ends there, and so may not reach the cursor.
    pub(super) anchor: TextRange,
    pub(super) word: TextRange,
    /// The word, up to the cursor.
    pub(super) typed: &'db str,
    /// The text after the word.
    pub(super) following: &'db str,
    pub(super) items: Vec<Completion>,
    pub(super) is_incomplete: bool,
    pub(super) wanted_columns: Option<WantedColumns>,
}

impl<'db> Collector<'db> {
    pub(super) fn add_for(&mut self, context: CompletionContext) {
        match context {
            CompletionContext::Keywords(groups) => self.keywords(groups),
            // A list that opened after every value would be in the way of the next line.
            CompletionContext::Operator if self.typed.is_empty() => {}
            CompletionContext::Operator => self.keywords(&[OPERATORS]),
            CompletionContext::Value => self.values(),
            CompletionContext::Argument(open) => self.argument(&open),
            CompletionContext::AfterLabel(open) => self.after_label(&open),
            CompletionContext::Package(package) => self.package_functions(package.text()),
            CompletionContext::Member(value) => {
                let table =
                    self.function.and_then(|function| Table::of_value(self.db, function, value.clone()));
                if let Some(table) = table {
                    self.table_fields(table);
                }
                let mut resolver = self.function.map(|function| RecordResolver::of(self.db, function));
                let record = resolver.as_mut().and_then(|resolver| resolver.given(value.clone()));
                self.fields(record, &FxHashSet::default(), "");
                if let Expr::NameRef(name) = value {
                    let package = name.syntax().to_string();
                    // A local record or table hides the constants of a package, but not its functions.
                    if record.is_none()
                        && table.is_none()
                        && let Some(file) = imported_package(self.db, self.file, &package)
                    {
                        self.constants(constants(self.db, file).iter().copied());
                    }
                    self.package_functions(&package);
                }
            }
            CompletionContext::FieldName(literal) => self.missing_fields(&literal),
        }
    }

    fn keywords(&mut self, groups: &[&[Keyword]]) {
        for &(word, snippet) in groups.iter().copied().flatten() {
            let kind = if word.starts_with(char::is_uppercase) { Kind::Type } else { Kind::Keyword };
            // Where the line goes on, the rest of the snippet is there already.
            let is_alone = !self.following.starts_with([' ', '[', '(']);
            let snippet = is_alone.then(|| snippet.to_owned());
            self.items.push(Completion { snippet, ..Completion::new(kind, word) });
        }
    }

    fn narrowed<'a, T>(&mut self, candidates: impl Iterator<Item = (&'a str, T)>) -> Vec<(&'a str, T)> {
        let mut candidates: Vec<_> = candidates.collect();
        self.is_incomplete |= narrow(&mut candidates, self.typed);
        candidates
    }

    fn values(&mut self) {
        let locals = self.locals();
        self.own_constants(&locals);
        let in_constant = self.function.is_some_and(|function| function.key(self.db).is_constant);
        if !in_constant {
            self.functions(self.file);
        }
        for import in imports(self.db, self.file) {
            if let Import::Package(name, file) = import {
                let detail = Some(file.name(self.db));
                self.items.push(Completion { detail, ..Completion::new(Kind::Package, &**name) });
            }
        }
        for builtin in BUILTINS {
            let is_hidden = || function_named(self.db, self.file, builtin.name.into()).is_some();
            let fits = !in_constant || builtin.fits_in_constant();
            if fits && (CORE_NAMES.contains(&builtin.name) || !is_hidden()) {
                self.items.push(Completion {
                    detail: Some(builtin.signature()),
                    documentation: Some(builtin.documentation),
                    snippet: self.call_snippet(builtin.name, builtin_arguments(builtin)),
                    ..Completion::new(Kind::Function, builtin.name)
                });
            }
        }
    }

    /// Adds the file's constants and the predefined ones, unless they are hidden.
    fn own_constants(&mut self, locals: &FxHashSet<&str>) {
        let Some(reader) = self.function else { return };
        let db = self.db;
        let is_visible = |constant: &Function<'db>| {
            let name = &*constant.key(db).name;
            !locals.contains(name) && visible_constant(db, reader, name).is_some()
        };
        self.constants(constants(db, self.file).iter().copied().filter(is_visible));
        for predefined in &PREDEFINED_CONSTANTS {
            if !locals.contains(predefined.name) && visible_constant(db, reader, predefined.name).is_none() {
                self.items.push(Completion {
                    detail: Some("const".to_owned()),
                    documentation: Some(predefined.documentation),
                    ..Completion::new(Kind::Constant, predefined.name)
                });
            }
        }
    }

    fn constants(&mut self, constants: impl Iterator<Item = Function<'db>>) {
        let db = self.db;
        let keys = constants.map(|constant| constant.key(db));
        let readable = keys.filter(|key| key.repeat == 0 && !key.name.is_empty());
        for (name, ()) in self.narrowed(readable.map(|key| (&*key.name, ()))) {
            self.items.push(Completion {
                detail: Some("const".to_owned()),
                ..Completion::new(Kind::Constant, name)
            });
        }
    }

    /// Adds the locals that are in scope, the nearest first, and returns the names of them all.
    fn locals(&mut self) -> FxHashSet<&'db str> {
        let Some(function) = self.function else { return FxHashSet::default() };
        let locals = &source_map(self.db, function).locals;
        let anchor = self.anchor - function.range(self.db).start();
        let mut seen = FxHashSet::default();
        let mut visible = Vec::new();
        for (index, local) in locals.iter().enumerate().rev() {
            // An inner name hides an outer one of the same spelling.
            if local.scope.contains_range(anchor) && seen.insert(&*local.name) {
                visible.push((&*local.name, index));
            }
        }
        let classes = local_classes(self.db, function);
        for (name, index) in self.narrowed(visible.into_iter()) {
            let class =
                classes[index].or(locals[index].written_class).map_or("unknown", |class| class.name());
            let detail = match locals[index].layout.fields() {
                _ if locals[index].layout.is_table() => "table".to_owned(),
                [] => class.to_owned(),
                _ => format!("{class} Record"),
            };
            self.items.push(Completion { detail: Some(detail), ..Completion::new(Kind::Value, name) });
        }
        seen
    }

    fn package_functions(&mut self, package: &str) {
        if let Some(file) = imported_package(self.db, self.file, package) {
            self.functions(file);
        }
    }

    fn functions(&mut self, file: File) {
        let db = self.db;
        let enclosing = self.function;
        // A function cannot call itself.
        let others = functions(db, file).iter().filter(|&&function| Some(function) != enclosing);
        let keyed = others.map(|&function| (function.key(db), function));
        let callable = keyed.filter(|(key, _)| key.repeat == 0 && !key.name.is_empty());
        for (name, function) in self.narrowed(callable.map(|(key, function)| (&*key.name, function))) {
            let signature = signature(db, function);
            let arguments =
                (1..).zip(&signature.parameters).map(|(stop, it)| format!("${{{stop}:{}}}", it.name));
            self.items.push(Completion {
                detail: Some(signature.to_string()),
                snippet: self.call_snippet(name, arguments.collect()),
                ..Completion::new(Kind::Function, name)
            });
        }
    }

    /// The snippet for a call, or `None` if its brackets are already written.
    fn call_snippet(&self, name: &str, arguments: Vec<String>) -> Option<String> {
        (!self.following.starts_with('(')).then(|| format!("{name}({})$0", arguments.join(", ")))
    }

    fn label(&mut self, name: &str, detail: String) {
        let has_colon = self.following.starts_with(':');
        self.items.push(Completion {
            detail: Some(detail),
            snippet: (!has_colon).then(|| format!("{name}: $0")),
            ..Completion::new(Kind::Label, if has_colon { name.to_owned() } else { format!("{name}:") })
        });
    }

    fn argument(&mut self, open: &OpenCall) {
        let mut takes_value = true;
        if let Some(function) = called_function(self.db, self.file, &open.call) {
            if let Some(parameter) = signature(self.db, function).parameters.get(open.position) {
                self.label(&parameter.name, parameter.to_string());
            }
        } else if let Some(name) = builtin_name(self.db, self.file, &open.call) {
            takes_value = false;
            for form in builtins_named(name) {
                let mut unfilled = open.unfilled(form).unwrap_or_default();
                if has_fixed_label_order(form) {
                    unfilled.truncate(1);
                }
                for parameter in unfilled {
                    if parameter.labelled {
                        self.label(parameter.name, form.show_parameter(parameter));
                    }
                    takes_value |= !parameter.labelled && parameter.takes != Takes::Date;
                }
            }
        }
        if takes_value && !self.following.starts_with(':') {
            self.values();
        }
    }

    fn after_label(&mut self, open: &OpenCall) {
        let Some((form, parameter)) = self.labelled_parameter(open) else {
            self.values();
            return;
        };
        match parameter.takes {
            Takes::Value | Takes::Size | Takes::Times => self.values(),
            Takes::Order => {
                let orders = if open.is_keyed() { form.orders_with(true) } else { form.orders() };
                for &(word, kernel) in orders {
                    self.items.push(Completion {
                        detail: Some(format!("{}, {}", kernel.class(), kernel.name())),
                        documentation: Some(kernel.obligation()),
                        ..Completion::new(Kind::Word, word)
                    });
                }
            }
            Takes::Word(_) | Takes::Number => {
                for &word in parameter.takes.words() {
                    self.items.push(Completion::new(Kind::Word, word));
                }
            }
            Takes::Step => {
                let [carry, second] = form.step_parameters();
                self.items.push(Completion {
                    snippet: Some(format!("(${{1:{carry}}}, ${{2:{second}}}) => $0")),
                    ..Completion::new(Kind::Keyword, format!("({carry}, {second}) =>"))
                });
            }
            Takes::Axis => {
                for (number, meaning) in [("1", "each row"), ("0", "each column")] {
                    self.items.push(Completion {
                        detail: Some(meaning.to_owned()),
                        ..Completion::new(Kind::Word, number)
                    });
                }
            }
            Takes::Line | Takes::Text | Takes::Date | Takes::Separator | Takes::DecimalMark => {}
        }
    }

    /// The first form of the called builtin that has the label before the cursor, with that parameter.
    fn labelled_parameter(&self, open: &OpenCall) -> Option<(&'static Builtin, &'static Parameter)> {
        let name = builtin_name(self.db, self.file, &open.call)?;
        let label = open.label();
        builtins_named(name).find_map(|form| {
            let parameter =
                form.parameters.iter().find(|parameter| is_filled_by(parameter, label.as_ref()))?;
            Some((form, parameter))
        })
    }

    /// Adds the fields that the literal must have and does not list yet.
    fn missing_fields(&mut self, literal: &SyntaxNode) {
        let wanted = self.function.and_then(|function| RecordResolver::of(self.db, function).wanted(literal));
        let written = fields(self.db, Span { file: self.file, range: literal.text_range() });
        let others = written.iter().filter(|name| name.text_range() != self.word).map(|name| name.text());
        let snippet_end = if self.following.starts_with(':') { "" } else { ": $0" };
        self.fields(wanted, &others.collect(), snippet_end);
    }

    fn table_fields(&mut self, table: Table<'db>) {
        let written = table.written(self.db);
        let ranges = &source_map(self.db, table.function).ranges;
        let dot = self.anchor - table.function.range(self.db).start();
        // The word at the cursor counts as a field too, and so may the first word of the next line.
        let is_at_cursor = |read: u32| ranges[read as usize].contains_inclusive(dot.end());
        let others = written.fields.iter().filter(|field| !is_at_cursor(field.first_read));
        for (name, ()) in self.narrowed(others.map(|field| (&*field.name, ()))) {
            self.items.push(Completion::new(Kind::Field, name));
        }
        self.wanted_columns =
            Some(WantedColumns { source: written.source.clone(), typed: self.typed.to_owned() });
    }

    fn fields(&mut self, record: Option<Span>, left_out: &FxHashSet<&str>, snippet_end: &str) {
        let fields = record.map_or_else(Vec::new, |record| fields(self.db, record));
        let offered =
            fields.iter().map(|field| (field.text(), ())).filter(|(name, ())| !left_out.contains(name));
        for (name, ()) in self.narrowed(offered) {
            let snippet = (!snippet_end.is_empty()).then(|| format!("{name}{snippet_end}"));
            self.items.push(Completion { snippet, ..Completion::new(Kind::Field, name) });
        }
    }
}

/// Keeps all of `candidates` if they are few, for the editor to filter, and otherwise those closest to the word.
/// Returns whether they were too many.
pub(super) fn narrow<T>(candidates: &mut Vec<(&str, T)>, typed: &str) -> bool {
    let are_too_many = candidates.len() > MAX_OF_A_KIND;
    if are_too_many {
        candidates.retain(|(name, _)| closeness(typed, name).is_some());
        candidates.sort_by_cached_key(|(name, _)| closeness(typed, name));
        candidates.truncate(MAX_OF_A_KIND);
    }
    are_too_many
}

/// The snippet of each argument that a builtin requires, with numbered tab stops.
fn builtin_arguments(builtin: &Builtin) -> Vec<String> {
    let [carry, second] = builtin.step_parameters();
    let mut stops = 0;
    let mut stop = |placeholder: &str| {
        stops += 1;
        format!("${{{stops}:{placeholder}}}")
    };
    let argument = |&Parameter { name, labelled, takes, .. }: &Parameter| match takes {
        Takes::Date => format!("\"{}\"", stop("1970-01-01")),
        _ if !labelled => stop(name),
        Takes::Step => format!("{name}: ({}, {}) => {}", stop(carry), stop(second), stop(carry)),
        Takes::Text => format!("{name}: \"{}\"", stop("path")),
        Takes::Size | Takes::Times => format!("{name}: {}", stop("n")),
        _ => format!("{name}: {}", stop("value")),
    };
    builtin.parameters.iter().filter(|parameter| !parameter.optional).map(argument).collect()
}
