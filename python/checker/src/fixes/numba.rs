//! Fixes for code that Numba compiles.

use ruff_python_ast::token::parenthesized_range;
use ruff_python_ast::{AnyNodeRef, Arguments, Expr, ExprCall, Stmt};
use ruff_text_size::{Ranged, TextRange};

use super::arguments::remove;
use super::imports::Imports;
use super::source::{Rewrite, Source, TextEdit};

/// Makes the parallel loop at or round `site` an ordinary one.
pub(super) fn serial_loop(
    source: &Source<'_>,
    imports: &Imports<'_, '_>,
    site: TextRange,
) -> Option<Rewrite> {
    // Numba runs only the outermost `prange` in parallel.
    let call = source.covering(site)?.ancestors().rev().find_map(|node| match node {
        AnyNodeRef::StmtFor(each) => {
            each.iter.as_call_expr().filter(|call| imports.may_name(&call.func, "numba.prange"))
        }
        _ => None,
    })?;
    let edits = vec![TextEdit::replace(call.func.range(), "range")];
    imports.is_builtin("range").then(|| Rewrite::offered("Replace `prange` with `range`", edits))
}

/// Removes an option that is written at `site`, or that the function round `site` is compiled with.
pub(super) fn drop_option(source: &Source<'_>, site: TextRange, option: &str) -> Option<Rewrite> {
    let covering = source.covering(site)?;
    let edits = covering.ancestors().find_map(|node| match node {
        AnyNodeRef::ExprCall(call) => remove_from_call(source, call, option),
        AnyNodeRef::ExprDict(_) => remove_from_dictionary(source, node, option),
        AnyNodeRef::StmtFunctionDef(function) => (function.decorator_list.iter())
            .find_map(|decorator| remove_from_call(source, decorator.expression.as_call_expr()?, option)),
        _ => None,
    })?;
    Some(Rewrite::offered(format!("Remove `{option}`"), edits))
}

fn remove_from_call(source: &Source<'_>, call: &ExprCall, option: &str) -> Option<Vec<TextEdit>> {
    let arguments = &call.arguments;
    let Some(keyword) = arguments.find_keyword(option) else {
        return remove_from_unpacked(source, arguments, option);
    };
    let is_decorator = matches!(source.covering(call.range())?.parent(), Some(AnyNodeRef::Decorator(_)));
    if is_decorator && arguments.len() == 1 && !source.text[arguments.range].contains('#') {
        return Some(vec![TextEdit::replace(arguments.range, "")]);
    }
    Some(remove(source, keyword.range))
}

/// Follows `**OPTIONS` to the module's dictionary of that name.
fn remove_from_unpacked(source: &Source<'_>, arguments: &Arguments, option: &str) -> Option<Vec<TextEdit>> {
    arguments.keywords.iter().filter(|keyword| keyword.arg.is_none()).find_map(|keyword| {
        let options = match &keyword.value {
            Expr::Name(name) => assigned_value(source, name.id.as_str())?,
            written => written,
        };
        match options {
            Expr::Call(call) => Some(remove(source, call.arguments.find_keyword(option)?.range)),
            _ => remove_from_dictionary(source, options.into(), option),
        }
    })
}

fn assigned_value<'a>(source: &Source<'a>, name: &str) -> Option<&'a Expr> {
    let is_target = |target: &Expr| target.as_name_expr().is_some_and(|target| target.id.as_str() == name);
    source.module.body.iter().rev().find_map(|statement| match statement {
        Stmt::Assign(assignment) if assignment.targets.iter().any(is_target) => Some(&*assignment.value),
        Stmt::AnnAssign(assignment) if is_target(&assignment.target) => assignment.value.as_deref(),
        _ => None,
    })
}

fn remove_from_dictionary(source: &Source<'_>, node: AnyNodeRef<'_>, option: &str) -> Option<Vec<TextEdit>> {
    let AnyNodeRef::ExprDict(dictionary) = node else { return None };
    let written = |part: &Expr| parenthesized_range(part.into(), node, source.tokens).unwrap_or(part.range());
    dictionary.items.iter().find_map(|item| {
        let key = item.key.as_ref()?;
        let is_option = key.as_string_literal_expr()?.value.to_str() == option;
        is_option.then(|| remove(source, written(key).cover(written(&item.value))))
    })
}
