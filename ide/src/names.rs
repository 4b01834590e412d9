//! What the name under the cursor stands for.

use lanekeeper_analysis::catalogue::{builtins_named, takes_word};
use lanekeeper_analysis::{
    Database, File, Function, Span, called_function, function_at, imported_package, source_map,
};
use lanekeeper_plan::entry::{Local, LocalKind};
use lanekeeper_syntax::ast::{self, AstNode};
use lanekeeper_syntax::{SyntaxKind, SyntaxToken, TextSize};

use crate::cursor::token_before;
use crate::tree::{span_in, span_of};

/// What a name refers to.
#[derive(Clone, Copy)]
pub(crate) enum Definition<'db> {
    /// A local, by its index in the function's source map. The label in a call refers to a parameter in this way.
    Local(Function<'db>, usize),
    Function(Function<'db>),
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

fn resolve<'db>(db: &'db Database, file: File, token: &SyntaxToken) -> Option<Definition<'db>> {
    let parent = token.parent()?;
    let range = token.text_range();
    match parent.kind() {
        SyntaxKind::Package => Some(Definition::Package(file)),
        SyntaxKind::Function => function_at(db, file, range.start()).map(Definition::Function),
        SyntaxKind::Field | SyntaxKind::FieldType | SyntaxKind::FieldAccess => Some(Definition::Field),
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
            // What is not a local can still be a word that a builtin defines, as in `order: tree`.
            let argument = parent.ancestors().find_map(ast::Arg::cast)?;
            let call = argument.syntax().ancestors().find_map(ast::Call::cast)?;
            let is_word = builtin_name(db, file, &call).is_some() && takes_word(argument.label()?.text());
            is_word.then_some(Definition::PartOfBuiltin)
        }
    }
}

/// The builtin that a call names, unless a function hides it.
pub(crate) fn builtin_name(db: &Database, file: File, call: &ast::Call) -> Option<&'static str> {
    let (None, name) = call.callee()? else { return None };
    let builtin = builtins_named(name.text()).next()?;
    called_function(db, file, call).is_none().then_some(builtin.name)
}

/// Where the name of a local, a function or a package is declared.
pub(crate) fn declaration(db: &Database, definition: Definition) -> Option<Span> {
    match definition {
        Definition::Local(function, index) => {
            Some(span_in(db, function, source_map(db, function).locals[index].range))
        }
        Definition::Function(function) => {
            Some(span_in(db, function, function.syntax(db).name()?.text_range()))
        }
        Definition::Package(file) => Some(span_of(file, &file.parse(db).file().package()?.name()?)),
        Definition::Field | Definition::Builtin | Definition::PartOfBuiltin => None,
    }
}
