//! What the name under the cursor stands for.

use lanekeeper_analysis::catalogue::{builtins_named, takes_word};
use lanekeeper_analysis::{
    Database, File, Function, PredefinedConstant, Span, called_function, constant_named, function_at,
    imported_package, predefined_constant, source_map, visible_constant,
};
use lanekeeper_plan::entry::{Local, LocalKind};
use lanekeeper_syntax::ast::{self, AstNode};
use lanekeeper_syntax::{SyntaxKind, SyntaxToken, TextSize};

use crate::cursor::token_before;
use crate::tree::{span_in, span_of};

/// What a name refers to.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Definition<'db> {
    /// A local, by its index in the function's source map. The label in a call refers to a parameter in this way.
    Local(Function<'db>, usize),
    Function(Function<'db>),
    Constant(Function<'db>),
    Predefined(&'static PredefinedConstant),
    Package(File),
    /// Fields are structural, so only the place where one is written tells which it is.
    Field,
    Builtin,
    /// A builtin's label, or a word such as `oracle`.
    PartOfBuiltin,
}

/// One place where a name is written, and what it refers to there.
pub(crate) struct ResolvedName<'db> {
    pub(crate) span: Span,
    pub(crate) definition: Definition<'db>,
}

pub(crate) fn name_at(db: &Database, file: File, offset: TextSize) -> Option<ResolvedName<'_>> {
    let parse = file.parse(db);
    let mut touching = [parse.token_at(offset), token_before(parse, offset)].into_iter().flatten();
    let token = touching.find(|token| token.kind() == SyntaxKind::Name)?;
    Some(ResolvedName { span: span_of(file, &token), definition: resolve(db, file, &token)? })
}

/// In the shorthand `{x}`, the name refers to the value that it reads.
pub(crate) fn resolve<'db>(db: &'db Database, file: File, token: &SyntaxToken) -> Option<Definition<'db>> {
    let parent = token.parent()?;
    let range = token.text_range();
    match parent.kind() {
        SyntaxKind::Package => Some(Definition::Package(file)),
        SyntaxKind::Function => function_at(db, file, range.start()).map(Definition::Function),
        SyntaxKind::Constant => function_at(db, file, range.start()).map(Definition::Constant),
        SyntaxKind::Field | SyntaxKind::FieldType => Some(Definition::Field),
        SyntaxKind::FieldAccess => {
            let function = function_at(db, file, range.start())?;
            let start = function.range(db).start();
            let is_local = |offset| source_map(db, function).local_at(offset - start).is_some();
            resolve_member(db, file, &ast::FieldAccess::cast(parent)?, is_local)
        }
        SyntaxKind::Call => {
            let call = ast::Call::cast(parent)?;
            if call.callee()?.0.as_ref() == Some(token) {
                return imported_package(db, file, token.text()).map(Definition::Package);
            }
            let builtin = || builtin_name(db, file, &call).map(|_| Definition::Builtin);
            called_function(db, file, &call).map(Definition::Function).or_else(builtin)
        }
        SyntaxKind::Arg => {
            let call = parent.ancestors().find_map(ast::Call::cast)?;
            let Some(function) = called_function(db, file, &call) else {
                return builtin_name(db, file, &call).map(|_| Definition::PartOfBuiltin);
            };
            let is_labelled =
                |local: &Local| local.kind == LocalKind::Parameter && *local.name == *token.text();
            let index = source_map(db, function).locals.iter().position(is_labelled)?;
            Some(Definition::Local(function, index))
        }
        _ => {
            let function = function_at(db, file, range.start())?;
            let offset_in_function = range.start() - function.range(db).start();
            if let Some((index, _)) = source_map(db, function).local_at(offset_in_function) {
                return Some(Definition::Local(function, index));
            }
            resolve_outside_locals(db, function, &ast::NameRef::cast(parent)?)
        }
    }
}

/// What a name in `function` refers to, given that it reads no local.
pub(crate) fn resolve_outside_locals<'db>(
    db: &'db Database,
    function: Function<'db>,
    name: &ast::NameRef,
) -> Option<Definition<'db>> {
    let file = function.key(db).file;
    let token = name.name()?;
    if is_word_of_builtin(db, file, name) {
        return Some(Definition::PartOfBuiltin);
    }
    if precedes_dot(name)
        && let Some(package) = imported_package(db, file, token.text())
    {
        return Some(Definition::Package(package));
    }
    match visible_constant(db, function, token.text()) {
        Some(constant) => Some(Definition::Constant(constant)),
        None => predefined_constant(token.text()).map(Definition::Predefined),
    }
}

fn precedes_dot(name: &ast::NameRef) -> bool {
    name.syntax().parent().is_some_and(|parent| parent.kind() == SyntaxKind::FieldAccess)
}

/// Whether the name is a word that a builtin defines, as in `order: tree` or `missing: nan`.
fn is_word_of_builtin(db: &Database, file: File, name: &ast::NameRef) -> bool {
    let Some(argument) = name.syntax().ancestors().find_map(ast::Arg::cast) else { return false };
    let call = argument.syntax().ancestors().find_map(ast::Call::cast);
    argument.label().is_some_and(|label| takes_word(label.text()))
        && call.is_some_and(|call| builtin_name(db, file, &call).is_some())
}

/// What the name after a dot refers to. `is_local` says whether a local is read at an offset in the tree.
pub(crate) fn resolve_member<'db>(
    db: &'db Database,
    file: File,
    access: &ast::FieldAccess,
    is_local: impl Fn(TextSize) -> bool,
) -> Option<Definition<'db>> {
    if let Some(ast::Expr::NameRef(base)) = access.value()
        && let Some(package) = imported_package(db, file, base.name()?.text())
        && !is_local(base.range().start())
    {
        return constant_named(db, package, access.name()?.text().into()).map(Definition::Constant);
    }
    Some(Definition::Field)
}

/// The builtin that a call names, unless a function hides it.
pub(crate) fn builtin_name(db: &Database, file: File, call: &ast::Call) -> Option<&'static str> {
    let (None, name) = call.callee()? else { return None };
    let builtin = builtins_named(name.text()).next()?;
    called_function(db, file, call).is_none().then_some(builtin.name)
}

/// Where the name of a local, a function, a constant or a package is declared.
pub(crate) fn declaration(db: &Database, definition: Definition) -> Option<Span> {
    match definition {
        Definition::Local(function, index) => {
            Some(span_in(db, function, source_map(db, function).locals[index].range))
        }
        Definition::Function(function) | Definition::Constant(function) => {
            Some(span_in(db, function, function.syntax(db).name()?.text_range()))
        }
        Definition::Package(file) => Some(span_of(file, &file.parse(db).file().package()?.name()?)),
        Definition::Field | Definition::Predefined(_) | Definition::Builtin | Definition::PartOfBuiltin => {
            None
        }
    }
}
