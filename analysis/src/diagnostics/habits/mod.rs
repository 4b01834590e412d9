//! Messages and fixes for the names, methods and attributes of NumPy, pandas and `math`.
//!
//! They reword an error that the parser or lowering has found, and never add one. The parser words Python's syntax.

mod rewrite;
mod table;
mod template;
mod usage;

use lanekeeper_base::spelling::shorten;
use lanekeeper_syntax::ast::{self, AstNode};
use lanekeeper_syntax::{Repair, SyntaxElement, SyntaxKind, SyntaxNode, TextRange};

use self::rewrite::{as_field, rewrite};
use self::table::{Agreement, Translation};
use self::usage::{Form, Surroundings, Usage};
use super::{Diagnostic, Remedy};
use crate::code::Code;
use crate::db::{Database, Span};

/// A longer rewriting is offered as a fix, and the message shows the general spelling.
const MAX_SHOWN_BYTES: usize = 100;

/// The diagnostic for the unknown name or field at `span`, if it is one of Python's.
pub(super) fn for_name(db: &Database, code: Code, span: Span) -> Option<Diagnostic> {
    let around = Surroundings::at(db, span.file, span.range.start());
    let node = span.file.parse(db).token_at(span.range.start())?.parent()?;
    // In `np.pi`, it is `np` that is unknown.
    let is_root = node.kind() == SyntaxKind::NameRef;
    let path =
        node.ancestors().skip(1).take_while(|outer| is_root && outer.kind() == SyntaxKind::FieldAccess);
    let in_library = path.last().and_then(|path| around.usage(&path));
    let usage =
        in_library.filter(|usage| matches!(usage.form, Form::Library(_))).or_else(|| around.usage(&node))?;
    Some(diagnostic(db, &around, code, span, usage))
}

/// The diagnostic for the syntax error at `span`, if a call of one of Python's names is its cause.
pub(super) fn for_syntax_error(db: &Database, span: Span) -> Option<Diagnostic> {
    let token = span.file.parse(db).token_at(span.range.start()).filter(|token| !token.kind().is_trivia())?;
    let is_call = |node: &SyntaxNode| matches!(node.kind(), SyntaxKind::Call | SyntaxKind::MethodCall);
    let in_statement = token.parent_ancestors().take_while(|node| node.kind() != SyntaxKind::Body);
    let calls: Vec<_> = in_statement.filter(is_call).collect();
    calls.first()?;
    let around = Surroundings::at(db, span.file, span.range.start());
    let usage = calls.iter().rev().find_map(|call| around.usage(call))?;

    // Any other error, such as a tuple, is worth mending only in a call that can then be rewritten.
    let is_keyword_argument = token.kind() == SyntaxKind::Colon && token.text() == "=";
    let is_of_the_call = is_keyword_argument || token.parent().is_some_and(|parent| is_call(&parent));
    let has_no_fix = usage.translations().iter().all(|row| row.agreement == Agreement::Never);
    (is_of_the_call || has_no_fix).then(|| diagnostic(db, &around, Code::SyntaxError, span, usage))
}

/// The diagnostic for `t["amount"]`, whose string is at `span`.
pub(super) fn for_text_index(db: &Database, code: Code, span: Span) -> Diagnostic {
    let token = span.file.parse(db).token_at(span.range.start());
    let index = token.and_then(|token| token.parent_ancestors().find_map(ast::Index::cast));
    let Some((field, index)) = index.and_then(|index| Some((as_field(&index)?, index))) else {
        let message = "A string is no index. A table's column is a field, as in `t.amount`. One whose name has \
                       other characters is read with `source(file: …, column: \"Cost ($)\")`.";
        return Diagnostic::new(code, span, message);
    };
    let message = format!("A string is no index. A table's column is a field: `{}`.", shorten(&field));
    let mut diagnostic = Diagnostic::new(code, span, message);
    if code == Code::RecordMismatch {
        diagnostic.remedy = Remedy::Rewrite { range: index.range(), texts: vec![field] };
    }
    diagnostic
}

/// The parser's repair as a remedy, unless it calls a builtin that the file hides.
pub(super) fn remedy_for_repair(db: &Database, span: Span, repair: Repair) -> Remedy {
    let around = Surroundings::at(db, span.file, span.range.start());
    remedy(db, &around, span, repair.range, vec![repair.text])
}

fn remedy(db: &Database, around: &Surroundings, span: Span, range: TextRange, texts: Vec<String>) -> Remedy {
    let old = Span { range, ..span }.text(db);
    if texts.iter().any(|text| around.hides_a_name_in(text, old)) {
        return Remedy::None;
    }
    Remedy::Rewrite { range, texts }
}

fn diagnostic(db: &Database, around: &Surroundings, code: Code, span: Span, usage: Usage) -> Diagnostic {
    let Some(rewriting) = rewrite(around, &usage) else {
        let usage = first_obstacle(around, usage);
        return Diagnostic::new(code, span, format!("{} {}", cause(&usage), example(&usage).trim_end()));
    };
    let fits = |text: &String| text.len() <= MAX_SHOWN_BYTES && !text.contains(['\r', '\n', '`']);
    let shown = if rewriting.texts.iter().all(fits) {
        rewriting.texts.join("` or `")
    } else {
        general_spelling(rewriting.translation, &usage.name)
    };
    let message = format!("{} Write `{shown}`. {}", cause(&usage), rewriting.translation.note);
    let remedy = remedy(db, around, span, usage.node.text_range(), rewriting.texts);
    Diagnostic { remedy, ..Diagnostic::new(code, span, message.trim_end()) }
}

/// In a chain such as `x.rolling(3).mean()`, the first method that has no fix is the one to explain.
fn first_obstacle(around: &Surroundings, usage: Usage) -> Usage {
    let Form::Member(SyntaxElement::Node(receiver)) = &usage.form else { return usage };
    let chain: Vec<_> = std::iter::successors(Some(receiver.clone()), SyntaxNode::first_child).collect();
    let mut calls =
        chain.iter().rev().filter_map(|node| around.usage(node)).filter(|inner| inner.arguments.is_some());
    calls
        .find(|inner| inner.translations().iter().all(|row| row.agreement == Agreement::Never))
        .unwrap_or(usage)
}

fn cause(usage: &Usage) -> String {
    let name = shorten(&usage.name);
    match (&usage.form, usage.arguments.is_some()) {
        (Form::Bare, true) => format!("There is no function `{name}`."),
        (Form::Bare, false) => format!("There is no value `{name}` here."),
        (Form::Library(library), _) => format!("There is no `{library}`: the builtins need no package."),
        (Form::Member(_), true) => format!("Values have no methods, so there is no `.{name}()`."),
        (Form::Member(_), false) => format!("Only a record has fields, so there is no `.{name}`."),
    }
}

fn general_spelling(translation: &Translation, name: &str) -> String {
    translation.spelling.replace("NAME", name).replace("{axis}", "").replace("{ddof}", ", ddof: 1")
}

/// What to say of a use that has no fix.
fn example(usage: &Usage) -> String {
    let Some(&translation) = usage.translations().first() else {
        return format!("No builtin stands for `{}`.", shorten(&usage.name));
    };
    if translation.spelling.is_empty() {
        return translation.note.to_owned();
    }
    let mut advice = format!("Write something like `{}`.", general_spelling(translation, &usage.name));
    if translation.spelling.contains("{axis}") {
        advice += " That works on each column, and with `axis: 1` on each row.";
    }
    format!("{advice} {}", translation.note)
}
