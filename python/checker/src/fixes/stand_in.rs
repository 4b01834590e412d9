//! Replaces a call or an operator with the package's pinned stand-in.

use ruff_python_ast::helpers::any_over_expr;
use ruff_python_ast::token::parenthesized_range;
use ruff_python_ast::{AnyNodeRef, Arguments, Expr, ExprBinOp, ExprCall, Number, Operator, StmtAugAssign};
use ruff_text_size::{Ranged, TextRange, TextSize};

use super::arguments::{has_unpacking, is_bare_generator};
use super::imports::Imports;
use super::source::{Rewrite, Source, TextEdit};

/// What the analysis knows of the operation that is to be replaced.
#[derive(Clone, Copy)]
pub(super) struct Operation {
    pub(super) range: TextRange,
    /// The call's receiver is its first operand, as in `a.dot(b)`.
    pub(super) is_method: bool,
    pub(super) has_numpy_operands: bool,
}

/// How well a stand-in takes what it would be given.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Refused,
    /// It depends on what the arguments turn out to be.
    Doubtful,
    Certain,
}

pub(super) fn replace(
    source: &Source<'_>,
    imports: &Imports<'_, '_>,
    operation: Operation,
    name: &str,
) -> Option<Rewrite> {
    let covering = source.covering(operation.range)?;
    let node = covering.node();
    if node.range() != operation.range || Source::nodes(node).into_iter().any(is_imaginary) {
        return None;
    }
    let spelling = imports.spell(&format!("lanekeeper.{name}"), operation.range)?;
    let function = spelling.text.as_str();
    let (edits, fit) = match node {
        AnyNodeRef::ExprCall(call) if operation.is_method => {
            (method(source, call, function)?, fit(name, &call.arguments, 1))
        }
        AnyNodeRef::ExprCall(call) => {
            (vec![TextEdit::replace(call.func.range(), function)], fit(name, &call.arguments, 0))
        }
        AnyNodeRef::ExprBinOp(binary) if is_operator_of(name, binary.op) => {
            (operator(source, binary, covering.parent()?, function)?, Fit::Certain)
        }
        AnyNodeRef::StmtAugAssign(assignment) if is_operator_of(name, assignment.op) => {
            augmented(source, assignment, function)?
        }
        _ => return None,
    };
    (fit != Fit::Refused).then(|| Rewrite {
        title: format!("Use the pinned `{function}`"),
        edits,
        import: spelling.import,
        preferred: fit == Fit::Certain && operation.has_numpy_operands,
    })
}

/// The stand-ins refuse complex numbers.
fn is_imaginary(node: AnyNodeRef<'_>) -> bool {
    matches!(node, AnyNodeRef::ExprNumberLiteral(number) if matches!(number.value, Number::Complex { .. }))
}

fn is_operator_of(name: &str, operator: Operator) -> bool {
    matches!((name, operator), ("matmul", Operator::MatMult) | ("power", Operator::Pow))
}

/// A stand-in's parameters, and how many of them are required. One with no name is given by position only.
fn parameters(name: &str) -> Option<(&'static [&'static str], usize)> {
    Some(match name {
        "exp" | "log" | "sin" | "cos" | "tanh" => (&[""], 1),
        "power" => (&["", ""], 2),
        "matmul" => (&["", "", "out"], 2),
        "dot" => (&["a", "b", "out"], 2),
        "solve" => (&["a", "b"], 2),
        "norm" => (&["x", "ord", "axis", "keepdims"], 1),
        "sum" | "mean" => (&["a", "axis", "dtype", "out", "keepdims"], 1),
        "var" | "std" => (&["a", "axis", "dtype", "out", "ddof", "keepdims"], 1),
        "cumsum" => (&["a", "axis", "dtype", "out"], 1),
        "bincount" => (&["", "weights", "minlength"], 1),
        _ => return None,
    })
}

/// `receivers` is 1 if a receiver comes before these arguments.
fn fit(name: &str, arguments: &Arguments, receivers: usize) -> Fit {
    let Some((parameters, required)) = parameters(name) else { return Fit::Refused };
    if has_unpacking(arguments) {
        return Fit::Doubtful;
    }
    let by_position = receivers + arguments.args.len();
    if by_position > parameters.len()
        || receivers + arguments.len() < required
        || is_bare_generator(arguments)
    {
        return Fit::Refused;
    }
    let positional = parameters[receivers..].iter().copied().zip(&arguments.args);
    let mut fit =
        positional.map(|(parameter, value)| value_fit(parameter, value)).min().unwrap_or(Fit::Certain);
    for keyword in &arguments.keywords {
        let parameter = keyword.arg.as_ref().map_or("", |name| name.as_str());
        let is_taken = parameters[by_position..].contains(&parameter);
        fit = fit.min(if is_taken { value_fit(parameter, &keyword.value) } else { Fit::Refused });
    }
    fit
}

fn value_fit(parameter: &str, value: &Expr) -> Fit {
    match (parameter, value) {
        (_, Expr::NoneLiteral(_)) => Fit::Certain,
        ("out", _) => Fit::Refused,
        ("dtype", _) | ("ord", Expr::Name(_)) => Fit::Doubtful,
        ("ord", Expr::StringLiteral(text)) if text.value.to_str() == "fro" => Fit::Certain,
        // The 2-norm of a matrix is its largest singular value, which the stand-in refuses.
        ("ord", Expr::NumberLiteral(number)) if matches!(&number.value, Number::Int(order) if *order == 2) => {
            Fit::Doubtful
        }
        ("ord", _) => Fit::Refused,
        _ => Fit::Certain,
    }
}

/// `a.dot(b)` becomes `lk.dot(a, b)`.
fn method(source: &Source<'_>, call: &ExprCall, function: &str) -> Option<Vec<TextEdit>> {
    let attribute = call.func.as_attribute_expr()?;
    let open = call.arguments.l_paren_range();
    let receiver = Operand::new(source, &attribute.value, attribute.into());
    let dot = source.token_after(receiver.written.end())?;
    if !source.is_blank(dot.end(), attribute.attr.start()) || !source.is_blank(attribute.end(), open.start())
    {
        return None;
    }
    let mut edits = vec![source.replace_with_word(receiver.opening(), &format!("{function}("))];
    let joint = TextRange::new(dot.start(), open.end());
    if call.arguments.is_empty() {
        edits.extend([TextEdit::replace(receiver.closing(), ""), TextEdit::replace(joint, "")]);
    } else {
        edits.extend(comma_for(source, &receiver, joint));
    }
    Some(edits)
}

/// `a @ b` becomes `lk.matmul(a, b)`.
fn operator(
    source: &Source<'_>,
    binary: &ExprBinOp,
    parent: AnyNodeRef<'_>,
    function: &str,
) -> Option<Vec<TextEdit>> {
    let left = Operand::new(source, &binary.left, binary.into());
    let right = Operand::new(source, &binary.right, binary.into());
    let symbol = source.token_after(left.written.end())?.range();
    let mut opening = left.opening();
    let mut closing = right.closing();
    // A call needs no parentheses of its own, as `(a @ b).sum()` did.
    if parent.is_expression()
        && let Some(written) = parenthesized_range(binary.into(), parent, source.tokens)
        && written.len() == binary.range.len() + TextSize::new(2)
    {
        opening = opening.cover(TextRange::empty(written.start()));
        closing = closing.cover(TextRange::empty(written.end()));
    }
    let mut edits = vec![source.replace_with_word(opening, &format!("{function}("))];
    edits.extend(comma_for(source, &left, symbol));
    edits.extend([TextEdit::replace(right.opening(), ""), TextEdit::replace(closing, ")")]);
    edits.retain(|edit| !edit.range.is_empty() || !edit.text.is_empty());
    Some(edits)
}

/// `a @= b` becomes `a[...] = lk.matmul(a, b)`, which still changes the array that other names share.
fn augmented(
    source: &Source<'_>,
    assignment: &StmtAugAssign,
    function: &str,
) -> Option<(Vec<TextEdit>, Fit)> {
    let target = &*assignment.target;
    let copy = &source.text[target.range()];
    // The target is about to be evaluated twice.
    let has_effect = any_over_expr(target, |part: &Expr| {
        matches!(part, Expr::Call(_) | Expr::Named(_) | Expr::Await(_) | Expr::Yield(_) | Expr::YieldFrom(_))
    });
    if has_effect || copy.contains('#') || matches!(*assignment.value, Expr::Tuple(_)) {
        return None;
    }
    let written = Operand::new(source, target, assignment.into()).written;
    let symbol = source.token_after(written.end())?.range();
    let value = Operand::new(source, &assignment.value, assignment.into()).written;
    if matches!(*assignment.value, Expr::Yield(_) | Expr::YieldFrom(_)) && value == assignment.value.range() {
        return None;
    }
    let (store, fit) = match (target, assignment.op) {
        (Expr::Subscript(_), _) => ("", Fit::Certain),
        (_, Operator::MatMult) => ("[...]", Fit::Certain),
        // A number has to be bound again, and an array has to be changed in place.
        _ => ("", Fit::Doubtful),
    };
    let before_symbol = &source.text[TextRange::new(written.end(), symbol.start())];
    let edits = vec![
        TextEdit::replace(TextRange::new(written.end(), symbol.end()), format!("{store}{before_symbol}=")),
        TextEdit::insert(value.start(), format!("{function}({copy}, ")),
        TextEdit::insert(value.end(), ")"),
    ];
    Some((edits, fit))
}

/// An expression that becomes an argument.
struct Operand {
    /// With its parentheses.
    written: TextRange,
    /// Without those that an argument does not need.
    kept: TextRange,
}

impl Operand {
    fn new(source: &Source<'_>, operand: &Expr, parent: AnyNodeRef<'_>) -> Self {
        let bare = operand.range();
        let written = parenthesized_range(operand.into(), parent, source.tokens).unwrap_or(bare);
        let needs_parentheses = matches!(operand, Expr::Yield(_) | Expr::YieldFrom(_) | Expr::Named(_));
        let is_tight = written.len() == bare.len() + TextSize::new(2);
        Self { written, kept: if is_tight && !needs_parentheses { bare } else { written } }
    }

    fn opening(&self) -> TextRange {
        TextRange::new(self.written.start(), self.kept.start())
    }

    fn closing(&self) -> TextRange {
        TextRange::new(self.kept.end(), self.written.end())
    }
}

/// Puts a comma after `left` in place of `joint`. Line breaks and comments on either side of it stay.
fn comma_for(source: &Source<'_>, left: &Operand, joint: TextRange) -> Vec<TextEdit> {
    let next = source.skip_spaces(joint.end());
    let ends_line = source.text[next.to_usize()..].starts_with(['#', '\\', '\r', '\n']);
    let end = if ends_line { joint.end() } else { next };
    if source.is_blank(left.written.end(), joint.start()) {
        return vec![TextEdit::replace(
            TextRange::new(left.kept.end(), end),
            if ends_line { "," } else { ", " },
        )];
    }
    vec![TextEdit::replace(left.closing(), ","), TextEdit::delete(joint.start(), end)]
}
