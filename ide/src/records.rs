//! Which record a value is, and which records must have the same fields.
//!
//! A record has no name, so it is known by the span of what lists its fields: a literal or a `Record[…]`
//! type. This reads the tree and not the checked shapes, so it also works in a half-typed statement.

use lanekeeper_analysis::{Database, File, Function, Span, called_function, functions, source_map, tables};
use lanekeeper_lattice::signature::Layout;
use lanekeeper_plan::entry::{LocalKind, SourceMap};
use lanekeeper_syntax::ast::{self, AstNode, Expr};
use lanekeeper_syntax::{SyntaxKind, SyntaxNode, SyntaxToken, TextRange, TextSize};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::builtins::{is_loop, is_loop_seed, is_loop_step};
use crate::names::builtin_name;
use crate::tree::{node_at, placed_syntax, span_of};

/// Follows the records of one function. Its nodes must come from the tree of the whole file.
pub(crate) struct RecordResolver<'db> {
    db: &'db Database,
    function: Function<'db>,
    file: File,
    start: TextSize,
    map: &'db SourceMap,
    /// The local that each name reads, by the range of the name in the function.
    reads: FxHashMap<TextRange, usize>,
    /// The record that each local was found to be, so that a long chain of names for one record is followed once.
    followed: FxHashMap<usize, Option<Span>>,
}

impl<'db> RecordResolver<'db> {
    pub(crate) fn of(db: &'db Database, function: Function<'db>) -> Self {
        let map = source_map(db, function);
        let reads = map.references.iter().map(|read| (read.range, read.local as usize)).collect();
        let file = function.key(db).file;
        let start = function.range(db).start();
        Self { db, function, file, start, map, reads, followed: FxHashMap::default() }
    }

    /// The record that `value` is.
    pub(crate) fn given(&mut self, value: Expr) -> Option<Span> {
        let mut passed = Vec::new();
        let record = self.follow(value, &mut passed);
        self.followed.extend(passed.into_iter().map(|local| (local, record)));
        record
    }

    /// Which of the function's tables `value` is.
    pub(crate) fn table_index(&self, value: Expr) -> Option<u32> {
        let index = match value.without_parens() {
            Expr::NameRef(name) => {
                let Layout::Table(index) = self.map.locals[self.local_read_by(&name)?].layout else {
                    return None;
                };
                index
            }
            Expr::Call(call) => {
                let word = call.callee()?.1.text_range() - self.start;
                let mut tables = tables(self.db, self.function).iter();
                tables.position(|table| self.map.ranges[table.instruction as usize] == word)? as u32
            }
            _ => return None,
        };
        Some(index)
    }

    /// Follows `value` back to a literal or a type, and notes in `passed` each local on the way.
    fn follow(&self, mut value: Expr, passed: &mut Vec<usize>) -> Option<Span> {
        loop {
            value = match value.without_parens() {
                Expr::Record(literal) => return Some(Span { file: self.file, range: literal.range() }),
                Expr::Call(call) => match called_function(self.db, self.file, &call) {
                    Some(callee) => {
                        return record_type(callee.key(self.db).file, placed_syntax(self.db, callee)?.ty());
                    }
                    None => self.seed(&call)?,
                },
                Expr::NameRef(name) => {
                    let index = self.local_read_by(&name)?;
                    if let Some(&record) = self.followed.get(&index) {
                        return record;
                    }
                    passed.push(index);
                    let local = &self.map.locals[index];
                    if local.layout == Layout::Value {
                        return None;
                    }
                    let node = node_at(self.db, Span { file: self.file, range: local.range + self.start })?;
                    match local.kind {
                        LocalKind::Parameter => return record_type(self.file, ast::Param::cast(node)?.ty()),
                        LocalKind::Binding | LocalKind::StepBinding => ast::Binding::cast(node)?.value()?,
                        LocalKind::Carry => self.seed(&node.ancestors().find_map(ast::Call::cast)?)?,
                        LocalKind::Row => {
                            let call = node.ancestors().find_map(ast::Call::cast)?;
                            call.args().find(|argument| argument.label().is_none())?.value()?
                        }
                        LocalKind::Tick => return None,
                    }
                }
                _ => return None,
            };
        }
    }

    fn local_read_by(&self, name: &ast::NameRef) -> Option<usize> {
        let range = name.range() - self.start;
        let name = name.name()?;
        // The checker may not have reached a name in a broken statement.
        self.reads.get(&range).copied().or_else(|| {
            let mut locals = self.map.locals.iter();
            locals.rposition(|local| *local.name == *name.text() && local.scope.contains_range(range))
        })
    }

    /// The first carry, if `call` is a loop.
    fn seed(&self, call: &ast::Call) -> Option<Expr> {
        if !is_loop(builtin_name(self.db, self.file, call)?) {
            return None;
        }
        call.args().find(is_loop_seed)?.value()
    }

    /// The record that `value` must match where it stands: that of a parameter, a result or a carry.
    pub(crate) fn wanted(&mut self, value: &SyntaxNode) -> Option<Span> {
        let mut receiver = value.ancestors().skip(1).find(|node| node.kind() != SyntaxKind::Paren)?;
        if receiver.kind() == SyntaxKind::Return {
            // A `return` stands in a body, which belongs to a function or to a step.
            receiver = receiver.parent()?.parent()?;
        }
        if let Some(function) = ast::Function::cast(receiver.clone()) {
            return record_type(self.file, function.ty());
        }
        let call = receiver.ancestors().find_map(ast::Call::cast)?;
        if receiver.kind() == SyntaxKind::Step {
            if !is_loop_step(&ast::Arg::cast(receiver.parent()?)?) {
                return None;
            }
            return self.given(self.seed(&call)?);
        }
        let argument = ast::Arg::cast(receiver)?;
        let callee = called_function(self.db, self.file, &call)?;
        let position = call.args().position(|other| other == argument)?;
        let parameter = placed_syntax(self.db, callee)?.params().nth(position)?;
        record_type(callee.key(self.db).file, parameter.ty())
    }
}

fn record_type(file: File, ty: Option<ast::Type>) -> Option<Span> {
    ty.filter(|ty| ty.fields().next().is_some()).map(|ty| Span { file, range: ty.range() })
}

/// The names that a record lists.
pub(crate) fn fields(db: &Database, record: Span) -> Vec<SyntaxToken> {
    let name = |node: SyntaxNode| match ast::Field::cast(node.clone()) {
        Some(field) => field.name(),
        None => ast::FieldType::cast(node)?.name(),
    };
    let Some(node) = node_at(db, record) else { return Vec::new() };
    node.children().filter_map(name).collect()
}

pub(crate) fn field_named(db: &Database, record: Span, name: &str) -> Option<Span> {
    fields(db, record).iter().find(|field| field.text() == name).map(|field| span_of(record.file, field))
}

/// The record that lists the field written at `field`, or that it is read from.
pub(crate) fn owner<'db>(db: &'db Database, function: Function<'db>, field: Span) -> Option<Span> {
    let node = node_at(db, field)?;
    match ast::FieldAccess::cast(node.clone()) {
        Some(access) => RecordResolver::of(db, function).given(access.value()?),
        None => Some(Span { file: field.file, range: node.parent()?.text_range() }),
    }
}

/// Records that values flow between, in either direction.
pub(crate) struct RelatedRecords {
    pub(crate) records: FxHashSet<Span>,
    /// The name in each `value.name` that reads one of them.
    pub(crate) reads: Vec<Span>,
    /// An argument that passes a table for one of them, whose fields then name its columns.
    pub(crate) passed_table: Option<Span>,
}

/// Finds the records in `files` that must have the same fields as `record`.
pub(crate) fn related_records(db: &Database, files: &[File], record: Span) -> RelatedRecords {
    let mut neighbours = FxHashMap::<Span, Vec<Span>>::default();
    let mut reads = Vec::new();
    let mut passed_tables = Vec::new();
    for &function in files.iter().flat_map(|&file| functions(db, file)) {
        let Some(syntax) = placed_syntax(db, function) else { continue };
        let mut resolver = RecordResolver::of(db, function);
        for node in syntax.syntax().descendants() {
            let passes_value = matches!(node.kind(), SyntaxKind::Arg | SyntaxKind::Return | SyntaxKind::Step);
            if !passes_value && node.kind() != SyntaxKind::FieldAccess {
                continue;
            }
            let Some(value) = node.children().find_map(Expr::cast) else { continue };
            if node.kind() == SyntaxKind::Arg
                && resolver.table_index(value.clone()).is_some()
                && let Some(wanted) = resolver.wanted(value.syntax())
            {
                passed_tables.push((wanted, Span { file: resolver.file, range: value.range() }));
            }
            let Some(given) = resolver.given(value.clone()) else { continue };
            if let Some(access) = ast::FieldAccess::cast(node) {
                if let Some(name) = access.name() {
                    reads.push((given, span_of(resolver.file, &name)));
                }
            } else if let Some(wanted) = resolver.wanted(value.syntax()) {
                neighbours.entry(given).or_default().push(wanted);
                neighbours.entry(wanted).or_default().push(given);
            }
        }
    }

    let mut records = FxHashSet::default();
    let mut pending = vec![record];
    while let Some(record) = pending.pop() {
        records.insert(record);
        // Taking the neighbours out of the map is what ends the walk on a cycle.
        if let Some(next) = neighbours.remove(&record) {
            pending.extend(next);
        }
    }
    let reads = reads.into_iter().filter(|(record, _)| records.contains(record)).map(|(_, read)| read);
    let passed_table =
        passed_tables.into_iter().find(|(record, _)| records.contains(record)).map(|(_, table)| table);
    RelatedRecords { reads: reads.collect(), records, passed_table }
}
