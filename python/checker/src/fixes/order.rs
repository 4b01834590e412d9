//! Fixes for an arbitrary order: of ties, of a listing or a set, and of futures.

use ruff_python_ast::{AnyNodeRef, Expr, ExprCall, ExprContext, ExprName, Operator};
use ruff_text_size::{Ranged, TextRange};

use super::arguments::{has_unpacking, set_keyword, set_value};
use super::imports::Imports;
use super::source::{Rewrite, Source, TextEdit};

/// Asks a sort to keep ties in the order that they came in.
pub(super) fn stable_sort(
    source: &Source<'_>,
    call: &ExprCall,
    is_method: bool,
    is_compiled: bool,
) -> Option<Rewrite> {
    let arguments = &call.arguments;
    // NumPy refuses `kind` beside `stable`.
    if let Some(stable) = arguments.find_keyword("stable") {
        let rewrite = Rewrite::offered("Pass `stable=True`", set_value(source, &stable.value, "True")?);
        return Some(rewrite.preferred_if(stable.value.is_literal_expr()));
    }
    // Numba knows its stable sort only by the older name.
    let stable = if is_compiled { "\"mergesort\"" } else { "\"stable\"" };
    // The kind follows the axis.
    let given = arguments.find_argument_value("kind", if is_method { 1 } else { 2 });
    let edits = match given {
        Some(kind) => set_value(source, kind, stable)?,
        None => set_keyword(source, call, "kind", stable)?,
    };
    let is_plain = !has_unpacking(arguments) && given.is_none_or(Expr::is_literal_expr);
    Some(Rewrite::offered(format!("Pass `kind={stable}`"), edits).preferred_if(is_plain))
}

/// Puts `sorted(…)` round the expression at `range`.
pub(super) fn sorted(source: &Source<'_>, imports: &Imports<'_, '_>, range: TextRange) -> Option<Rewrite> {
    const TITLE: &str = "Sort it with `sorted(…)`";
    let covering = source.covering(range)?;
    if !covering.node().is_expression() || covering.node().range() != range || !imports.is_builtin("sorted") {
        return None;
    }
    let consumer = match covering.ancestors().nth(2) {
        Some(AnyNodeRef::ExprCall(call)) if matches!(covering.parent(), Some(AnyNodeRef::Arguments(_))) => {
            Some(call)
        }
        _ => None,
    };
    let is_plain_sort =
        |call: &ExprCall| calls(call, "sorted") && call.arguments.find_keyword("key").is_none();
    if consumer.is_some_and(is_plain_sort) || source.call_at(range).is_some_and(|call| calls(call, "sorted"))
    {
        return None;
    }
    if let Some(call) = consumer
        && calls(call, "list")
        && imports.is_builtin("list")
    {
        return Some(Rewrite::offered(TITLE, vec![TextEdit::replace(call.func.range(), "sorted")]));
    }
    // Some listings are iterators, and `next` takes no list.
    let is_stepped = match covering.parent()? {
        AnyNodeRef::StmtAssign(assignment) => {
            assignment.targets.iter().any(|target| is_stepped(source, target))
        }
        AnyNodeRef::StmtAnnAssign(assignment) => is_stepped(source, &assignment.target),
        _ => consumer.is_some_and(|call| calls(call, "next")),
    };
    let (open, close) = if is_stepped { ("iter(sorted(", "))") } else { ("sorted(", ")") };
    let opening = source.replace_with_word(TextRange::empty(range.start()), open);
    Some(Rewrite::offered(TITLE, vec![opening, TextEdit::insert(range.end(), close)]))
}

/// Whether the expression at `range` is a set that is only being walked, so that a list can stand in for it.
pub(super) fn is_only_walked(source: &Source<'_>, range: TextRange) -> bool {
    let Some(covering) = source.covering(range) else { return false };
    let may_be_set = match covering.node() {
        // These walk a set that is among their own arguments.
        AnyNodeRef::ExprCall(call) => {
            let callee = source.text[call.func.range()].rsplit('.').next();
            !matches!(callee, Some("pop" | "chain" | "from_iterable" | "zip" | "product"))
        }
        AnyNodeRef::ExprBinOp(binary) => {
            matches!(binary.op, Operator::BitAnd | Operator::BitOr | Operator::BitXor | Operator::Sub)
        }
        AnyNodeRef::ExprFString(_) | AnyNodeRef::ExprList(_) | AnyNodeRef::ExprTuple(_) => false,
        _ => true,
    };
    may_be_set
        && match covering.parent() {
            Some(AnyNodeRef::StmtFor(each)) => each.iter.range() == range,
            Some(AnyNodeRef::Comprehension(each)) => each.iter.range() == range,
            Some(AnyNodeRef::StmtAssign(assignment)) => {
                assignment.targets.iter().all(|target| matches!(target, Expr::Tuple(_) | Expr::List(_)))
            }
            Some(
                AnyNodeRef::Arguments(_)
                | AnyNodeRef::Keyword(_)
                | AnyNodeRef::ExprStarred(_)
                | AnyNodeRef::ExprYieldFrom(_),
            ) => true,
            _ => false,
        }
}

fn calls(call: &ExprCall, name: &str) -> bool {
    call.func.as_name_expr().is_some_and(|callee| callee.id.as_str() == name)
}

/// Whether the file passes something spelt like `target` to `next`.
fn is_stepped(source: &Source<'_>, target: &Expr) -> bool {
    let is_target = |argument: &Expr| source.text[argument.range()] == source.text[target.range()];
    Source::nodes(source.module.into()).into_iter().any(|node| {
        matches!(node, AnyNodeRef::ExprCall(call) if calls(call, "next") && call.arguments.args.first().is_some_and(is_target))
    })
}

/// Takes the results of `as_completed(futures)` in the order in which they were submitted.
pub(super) fn in_submitted_order(source: &Source<'_>, call: &ExprCall) -> Option<Rewrite> {
    if let Expr::Attribute(method) = &*call.func
        && method.attr.as_str() == "imap_unordered"
    {
        let edits = vec![TextEdit::replace(method.attr.range, "imap")];
        return Some(Rewrite::offered("Use `imap`, which keeps the order", edits));
    }
    let [futures] = &*call.arguments.args else { return None };
    // A timeout would be lost.
    if !call.arguments.keywords.is_empty() {
        return None;
    }
    let head = TextRange::new(call.start(), call.arguments.start());
    let mut edits = match futures {
        Expr::Name(name) if !source.text[call.range()].contains('#') => {
            vec![TextEdit::replace(call.range(), name.id.as_str())]
        }
        _ => vec![TextEdit::replace(head, "list")],
    };
    let Some(mapping) = executor_map(source, call, futures) else {
        return Some(Rewrite::offered("Take the futures in their own order, as `Executor.map` does", edits));
    };
    edits.extend(mapping);
    Some(Rewrite::offered("Use `Executor.map`, which keeps the order", edits))
}

/// Rewrites `jobs = [pool.submit(f, x) for x in xs]`, if nothing is done with its futures but `job.result()`.
fn executor_map(source: &Source<'_>, call: &ExprCall, futures: &Expr) -> Option<Vec<TextEdit>> {
    let covering = source.covering(call.range())?;
    let (job, body) = match covering.parent()? {
        AnyNodeRef::StmtFor(each) => (each.target.as_name_expr()?, covering.parent()?),
        AnyNodeRef::Comprehension(each) => (each.target.as_name_expr()?, covering.ancestors().nth(2)?),
        _ => return None,
    };
    let is_scope =
        |node: &AnyNodeRef<'_>| matches!(node, AnyNodeRef::StmtFunctionDef(_) | AnyNodeRef::ModModule(_));
    let scope = Source::nodes(covering.ancestors().find(is_scope)?);
    let futures = futures.as_name_expr()?;
    let is_named =
        |expr: &Expr, name: &ExprName| expr.as_name_expr().is_some_and(|found| found.id == name.id);
    let reads = |name: &ExprName| {
        let is_read = |found: &ExprName| found.id == name.id && found.ctx == ExprContext::Load;
        scope.iter().filter(|node| matches!(node, AnyNodeRef::ExprName(found) if is_read(found))).count()
    };

    let list = scope.iter().find_map(|node| match node {
        AnyNodeRef::StmtAssign(assignment) if is_named(&assignment.targets[0], futures) => {
            assignment.value.as_list_comp_expr()
        }
        _ => None,
    })?;
    let [generator] = &list.generators[..] else { return None };
    let submit = list.elt.as_call_expr()?;
    let method = submit.func.as_attribute_expr().filter(|method| method.attr.as_str() == "submit")?;
    let [function @ (Expr::Name(_) | Expr::Attribute(_)), item] = &*submit.arguments.args else {
        return None;
    };
    let is_plain = generator.ifs.is_empty() && submit.arguments.keywords.is_empty();
    if !is_plain || !is_named(item, generator.target.as_name_expr()?) || source.text[list.range].contains('#')
    {
        return None;
    }

    let mut edits = Vec::new();
    for node in Source::nodes(body) {
        if let AnyNodeRef::ExprCall(result) = node
            && let Expr::Attribute(method) = &*result.func
            && method.attr.as_str() == "result"
            && is_named(&method.value, job)
        {
            edits.push(TextEdit::replace(result.range(), job.id.as_str()));
        }
    }
    if reads(futures) != 1 || reads(job) != edits.len() {
        return None;
    }
    let [pool, function, items] =
        [&*method.value, function, &generator.iter].map(|part| &source.text[part.range()]);
    edits.push(TextEdit::replace(list.range, format!("{pool}.map({function}, {items})")));
    Some(edits)
}
