//! Lowers a function's statements, and keeps its scopes.

use std::sync::Arc;

use lanekeeper_base::checksum::Checksum;
use lanekeeper_base::number::is_whole;
use lanekeeper_base::spelling::shorten;
use lanekeeper_lattice::Poll;
use lanekeeper_lattice::body::{Body, Instruction, Slots};
use lanekeeper_lattice::operation::Op;
use lanekeeper_lattice::signature::{Layout, Name};
use lanekeeper_plan::entry::{Local, LocalKind, SourceMap};
use lanekeeper_syntax::ast::{self, AstNode};
use lanekeeper_syntax::{SyntaxToken, TextRange, literal};
use rustc_hash::{FxHashMap, FxHashSet};

use super::records::Converted;
use super::{FieldUse, Lowered, Problem};
use crate::catalogue::CORE_NAMES;
use crate::code::Code;
use crate::db::{Db, File, cancellation};
use crate::names::items::{Function, FunctionKey};
use crate::names::signatures::{signature, written_class};

/// The state of lowering one function. The sibling modules lower each kind of expression with it.
pub(super) struct Lowering<'db> {
    pub(super) db: &'db Db,
    pub(super) function: Function<'db>,
    pub(super) file: File,
    pub(super) body: Body,
    pub(super) map: SourceMap,
    pub(super) field_uses: Vec<FieldUse>,
    pub(super) callees: Vec<(FunctionKey, u32)>,
    pub(super) problems: Vec<Problem>,
    has_broken_statement: bool,
    /// The names that text which the parser skipped seems to bind. Reading one is no further mistake.
    pub(super) skipped_names: FxHashSet<String>,
    pub(super) callee_indices: FxHashMap<FunctionKey, u32>,
    /// The position of each field among its table's, by that table and its [`field_identity`](super::field_identity).
    pub(super) field_positions: FxHashMap<(u32, String), usize>,
    /// What each name means here.
    visible: FxHashMap<Name, Visible>,
    /// Open scopes, innermost last. Closing one undoes its changes to `visible`, so none is ever copied.
    scopes: Vec<Scope>,
    /// Whether problems are dropped, as inside a broken statement, whose syntax error is its one message.
    pub(super) quiet: bool,
}

struct Scope {
    range: TextRange,
    /// Each name that the scope declares, with what it meant before.
    hidden: Vec<(Name, Option<Visible>)>,
}

#[derive(Clone, Copy)]
struct Visible {
    /// An index into the source map's locals.
    local: u32,
    /// How many scopes were open when it was declared.
    depth: usize,
}

pub(super) fn function<'db>(db: &'db Db, function: Function<'db>) -> Lowered {
    let syntax = function.syntax(db);
    let signature = signature(db, function);
    let mut lowering = Lowering {
        db,
        function,
        file: function.key(db).file,
        body: Body {
            signature: signature.clone(),
            code: Vec::new(),
            slots: 0,
            columns: Vec::new(),
            permutations: Vec::new(),
            files: Vec::new(),
            tables: Vec::new(),
            texts: Vec::new(),
            checksums: Vec::new(),
            size: 0,
        },
        map: SourceMap::default(),
        field_uses: Vec::new(),
        callees: Vec::new(),
        problems: Vec::new(),
        has_broken_statement: signature.broken,
        skipped_names: FxHashSet::default(),
        callee_indices: FxHashMap::default(),
        field_positions: FxHashMap::default(),
        visible: FxHashMap::default(),
        scopes: Vec::new(),
        quiet: signature.broken,
    };
    lowering.open_scope(syntax.range());
    if syntax.is_constant() {
        lowering.constant(&syntax);
    } else {
        lowering.header(&syntax, function.key(db));
        lowering.statements(syntax.body(), LocalKind::Binding, &signature.result.layout);
    }
    if let Some(problem) = lowering.weaker_return(&syntax) {
        lowering.report(problem);
        // The broken promise has had its message, and should not fail as a demand too.
        let count = signature.result.layout.part_count() as u32;
        lowering.emit(Instruction::Discard(count), syntax.range());
        lowering.emit(Instruction::Unknowns(count), syntax.range());
    }
    if let (Layout::Record(fields), Some(ty)) = (&signature.result.layout, syntax.ty()) {
        let slots = lowering.keep(fields.names().len(), ty.range());
        lowering.note_field_types(Some(ty), &signature.result.layout, slots);
    }
    let promise = syntax.class().map(|class| class.text_range()).or(syntax.ty().map(|ty| ty.range()));
    lowering.emit(Instruction::Return, promise.unwrap_or_default());
    let locals = &lowering.map.locals;
    let unused_bindings = (0..locals.len()).filter(|&index| is_unused_binding(&locals[index])).collect();
    let classes_on_locals = locals.iter().filter(|local| local.written_class.is_some()).count();
    Lowered {
        unused_bindings,
        written_classes: classes_on_locals + usize::from(signature.result.class.is_some()),
        body: Arc::new(lowering.body),
        callees: lowering.callees,
        map: Arc::new(lowering.map),
        field_uses: lowering.field_uses,
        problems: lowering.problems,
        has_broken_statement: lowering.has_broken_statement,
    }
}

/// A binding with a class or a checksum checks something, so it has a use even if nothing reads it.
fn is_unused_binding(local: &Local) -> bool {
    let is_binding = local.enter.is_some();
    let is_used = local.is_read || local.has_checksum || local.written_class.is_some();
    is_binding && !is_used && !local.name.starts_with('_')
}

/// What an instruction adds to the size that the limits count: names, literals, operators and calls.
fn expanded_size(instruction: Instruction) -> u64 {
    use Instruction::*;
    match instruction {
        Load(Slots { count, .. }) | Unknowns(count) | Call { given: count, .. } => u64::from(count),
        Apply(..)
        | Column(_)
        | Columnwise(_)
        | Product { .. }
        | Beside(_)
        | WindowsWithoutFill
        | AccumulateStart { .. }
        | CountedSource
        | FileSource(_)
        | Table(_)
        | Key(_)
        | Groups
        | Lookup { .. }
        | LoopStart { .. } => 1,
        CompareText { .. } => 2,
        Parameter { .. }
        | Select { .. }
        | Permute(_)
        | Discard(_)
        | Enter(_)
        | Bless { .. }
        | BlessTable { .. }
        | Bind { .. }
        | StepEnd
        | Until { .. }
        | LoopEnd
        | AccumulateEnd
        | Return => 0,
    }
}

impl Lowering<'_> {
    pub(super) fn emit(&mut self, instruction: Instruction, range: TextRange) {
        Poll::new(&cancellation(self.db)).at(self.body.code.len());
        self.body.size += expanded_size(instruction);
        self.body.code.push(instruction);
        self.map.ranges.push(range);
        self.map.bindings.push(None);
    }

    pub(super) fn report(&mut self, problem: Problem) {
        if !self.quiet {
            self.problems.push(problem);
        }
    }

    pub(super) fn problem(&mut self, code: Code, range: TextRange, message: impl Into<String>) {
        self.report(Problem::new(code, range, message));
    }

    /// Pushes a value that causes no further errors.
    pub(super) fn unknown(&mut self, range: TextRange) -> Layout {
        self.emit(Instruction::Apply(Op::Unknown, 0), range);
        Layout::Unknown
    }

    /// Replaces the top `count` values by one unknown value.
    pub(super) fn spoil(&mut self, count: usize, range: TextRange) -> Layout {
        self.emit(Instruction::Discard(count as u32), range);
        self.unknown(range)
    }

    pub(super) fn open_scope(&mut self, range: TextRange) {
        self.scopes.push(Scope { range, hidden: Vec::new() });
    }

    pub(super) fn close_scope(&mut self) {
        let scope = self.scopes.pop().expect("a scope is open");
        for (name, hidden) in scope.hidden.into_iter().rev() {
            match hidden {
                Some(local) => self.visible.insert(name, local),
                None => self.visible.remove(&name),
            };
        }
    }

    pub(super) fn look_up(&self, name: &str) -> Option<u32> {
        self.visible.get(name).map(|visible| visible.local)
    }

    pub(super) fn allocate(&mut self, count: usize) -> Slots {
        let slots = Slots { first: self.body.slots, count: count as u32 };
        self.body.slots = self.body.slots.saturating_add(slots.count);
        slots
    }

    /// Brings a name into the innermost scope, from the end of its declaration on.
    pub(super) fn declare(
        &mut self,
        name: &SyntaxToken,
        kind: LocalKind,
        declaration: TextRange,
        layout: Layout,
        slots: Slots,
    ) -> &mut Local {
        let index = self.map.locals.len();
        let depth = self.scopes.len();
        let text = Name::from(name.text());
        let hidden = self.visible.insert(text.clone(), Visible { local: index as u32, depth });
        if let Some(earlier) = hidden
            && earlier.depth == depth
        {
            let earlier = &self.map.locals[earlier.local as usize];
            let what = if earlier.enter.is_some() { "a binding of this body" } else { "a parameter" };
            let message =
                format!("`{}` is already {what}. A name is bound once; choose another.", shorten(&text));
            self.report(Problem::new(Code::DuplicateName, name.text_range(), message).after(earlier.range));
        }
        let scope = self.scopes.last_mut().expect("the function's scope is open");
        scope.hidden.push((text.clone(), hidden));
        self.map.locals.push(Local {
            name: text,
            kind,
            range: name.text_range(),
            declaration,
            scope: TextRange::new(declaration.end(), scope.range.end().max(declaration.end())),
            written_class: None,
            layout,
            slots,
            enter: None,
            is_read: false,
            has_checksum: false,
        });
        &mut self.map.locals[index]
    }

    fn header(&mut self, syntax: &ast::Function, key: &FunctionKey) {
        let name = syntax.name().map(|name| name.text_range()).unwrap_or_default();
        if CORE_NAMES.contains(&&*key.name) {
            self.problem(
                Code::DuplicateName,
                name,
                format!("`{}` is a core builtin, so no function can have that name.", key.name),
            );
        } else if key.repeat > 0 {
            self.problem(
                Code::DuplicateName,
                name,
                format!("There is already a function `{}` in this file.", shorten(&key.name)),
            );
        }
        if &*key.name == "main"
            && let Some(first) = syntax.params().next()
        {
            let message = "`main` takes no parameters. Give the function another name, and run it with `--entry` and `--arg`.";
            self.problem(Code::MainParameters, first.range(), message);
        }
        let signature = Arc::clone(&self.body.signature);
        for (index, (param, declared)) in (0..).zip(syntax.params().zip(&signature.parameters)) {
            let slots = self.allocate(declared.layout.part_count());
            let range = param.class().or(param.name()).map_or(param.range(), |token| token.text_range());
            self.emit(Instruction::Parameter { index, first_slot: slots.first }, range);
            self.check_field_types(param.ty());
            self.note_field_types(param.ty(), &declared.layout, slots);
            if let Some(name) = param.name() {
                let local =
                    self.declare(&name, LocalKind::Parameter, param.range(), declared.layout.clone(), slots);
                local.written_class = declared.class;
            }
        }
        self.check_field_types(syntax.ty());
        self.quiet = false;
    }

    fn check_field_types(&mut self, ty: Option<ast::Type>) {
        let mut seen = FxHashSet::default();
        for name in ty.iter().flat_map(ast::Type::fields).filter_map(|field| field.name()) {
            if !seen.insert(name.text().to_owned()) {
                self.repeated_field(&name);
            }
        }
    }

    pub(super) fn repeated_field(&mut self, name: &SyntaxToken) {
        self.problem(
            Code::RecordMismatch,
            name.text_range(),
            format!("The field `{}` is written twice.", shorten(name.text())),
        );
    }

    /// Lowers a body into the open scope, and leaves its result on the stack in the layout `wanted`.
    pub(super) fn statements(&mut self, body: Option<ast::Body>, kind: LocalKind, wanted: &Layout) {
        for binding in body.iter().flat_map(ast::Body::bindings) {
            self.statement(&binding, |lowering| lowering.binding(&binding, kind));
        }
        let Some(result) = body.as_ref().and_then(ast::Body::result) else {
            self.has_broken_statement = true;
            let range = body.map(|body| body.range()).unwrap_or_default();
            let layout = self.unknown(range);
            self.convert(&layout, wanted, range, Converted::Result);
            return;
        };
        self.statement(&result, |lowering| {
            let layout = lowering.statement_value(&result, result.value());
            let range = result.value().map_or(result.range(), |value| value.range());
            let converted =
                if kind == LocalKind::Binding { Converted::Result } else { Converted::StepResult };
            lowering.convert(&layout, wanted, range, converted);
        });
    }

    /// Runs `lower`, without reporting any problem if the statement has a syntax error.
    fn statement(&mut self, statement: &impl AstNode, lower: impl FnOnce(&mut Self)) {
        let outer = self.quiet;
        self.quiet |= statement.is_broken();
        self.has_broken_statement |= self.quiet;
        lower(self);
        if statement.is_broken() {
            self.skipped_names.extend(ast::skipped_bindings(statement.syntax()));
        }
        self.quiet = outer;
    }

    fn statement_value(&mut self, statement: &impl AstNode, value: Option<ast::Expr>) -> Layout {
        let layout = self.expression(value, statement.range());
        if statement.is_broken() { self.spoil(layout.part_count(), statement.range()) } else { layout }
    }

    fn binding(&mut self, binding: &ast::Binding, kind: LocalKind) {
        let name = binding.name();
        let qualifier = binding.class();
        let range = qualifier.as_ref().or(name.as_ref()).map_or(binding.range(), SyntaxToken::text_range);
        let enter = self.body.code.len() as u32;
        let class = written_class(qualifier);
        self.emit(Instruction::Enter(class), range);
        let mut layout = self.statement_value(binding, binding.value());
        if class.is_some() && layout.is_table() {
            let message = "A table takes no class: its fields are `exact` already. Leave this word out.";
            self.problem(Code::RecordMismatch, range, message);
            layout = self.unknown(range);
        }
        let slots = self.allocate(layout.part_count());
        let mut checksum = None;
        if let Some(bless) = binding.bless() {
            checksum = self.checksum(&bless);
            if let Layout::Table(table) = layout {
                self.bless_table(table, &bless, checksum);
            } else {
                self.emit(Instruction::Bless { count: slots.count, checksum }, bless.range());
            }
        }
        self.emit(Instruction::Bind { slots, is_record: matches!(layout, Layout::Record(_)) }, range);
        if let Some(name) = name {
            let index = self.map.locals.len() as u32;
            // The bindings of a step end first, so they have claimed their own instructions already.
            for holder in &mut self.map.bindings[enter as usize..] {
                holder.get_or_insert(index);
            }
            let local = self.declare(&name, kind, binding.range(), layout, slots);
            local.written_class = class;
            local.enter = Some(enter);
            local.has_checksum = checksum.is_some();
        }
    }

    /// Adds the checksum that an `@bless` has to the body, and returns its index.
    fn checksum(&mut self, bless: &ast::Bless) -> Option<u32> {
        let token = bless.number().or(bless.string())?;
        let checksum = match literal::number(token.text()) {
            Ok(number) => {
                (is_whole(number) && number <= f64::from(u32::MAX)).then_some(Checksum::Fnv(number as u32))
            }
            Err(_) => literal::string(token.text()).ok().and_then(|text| Checksum::from_text(&text)),
        };
        let Some(checksum) = checksum else {
            let message = "A checksum is a whole number below 2^32, or `\"blake3:\"` or `\"blake3+labels:\"` with 64 hexadecimal digits. `lane bless` writes one.";
            self.problem(Code::BadBless, token.text_range(), message);
            return None;
        };
        self.body.checksums.push(checksum);
        Some(self.body.checksums.len() as u32 - 1)
    }

    /// A function cannot promise a class and return a binding that is declared weaker.
    fn weaker_return(&self, function: &ast::Function) -> Option<Problem> {
        let promised = self.body.signature.result.class?;
        let result = function.body()?.result().filter(|result| !result.is_broken())?;
        let ast::Expr::NameRef(name) = result.value()?.without_parens() else { return None };
        let local = &self.map.locals[self.look_up(name.name()?.text())? as usize];
        let declared = local
            .written_class
            .filter(|class| local.kind == LocalKind::Binding && !class.satisfies(promised))?;
        let message = format!(
            "The function promises {promised}, but returns `{}`, which is declared {declared}.",
            shorten(&local.name)
        );
        Some(Problem::new(Code::WeakerReturn, name.range(), message).after(local.range))
    }
}
