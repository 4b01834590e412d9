//! Rewrites a use of a Python name, and those inside it, in our spelling.

use lanekeeper_syntax::ast::{self, AstNode, Expr};
use lanekeeper_syntax::{SyntaxElement, SyntaxKind, SyntaxNode, is_name};

use super::table::{Agreement, Translation};
use super::template::{as_operand, fill};
use super::usage::{Form, Surroundings, Usage};

/// Some spellings repeat an operand, so nested calls would grow without bound. This also bounds the recursion.
const MAX_BYTES: usize = 1000;

/// A use in our spelling.
pub(super) struct Rewriting {
    pub(super) translation: &'static Translation,
    /// There are two where the libraries disagree on what was written.
    pub(super) texts: Vec<String>,
}

/// A call's arguments in our spelling, with the value before a method first.
#[derive(Default)]
struct Operands {
    positional: Vec<String>,
    named: Vec<(String, String)>,
}

/// Returns `None` if no spelling is sure to keep the meaning.
pub(super) fn rewrite(around: &Surroundings, usage: &Usage) -> Option<Rewriting> {
    if usize::from(usage.node.text_range().len()) > MAX_BYTES {
        return None;
    }
    let operands = operands(around, usage)?;
    usage.translations().into_iter().find_map(|translation| {
        let texts = spell(around, translation, &usage.name, &operands)?;
        let texts: Vec<_> = texts.iter().map(|text| in_place_of(&usage.node, text)).collect();
        texts.iter().all(|text| text.len() <= MAX_BYTES).then_some(Rewriting { translation, texts })
    })
}

fn operands(around: &Surroundings, usage: &Usage) -> Option<Operands> {
    let mut operands = Operands::default();
    if let Form::Member(receiver) = &usage.form {
        operands.positional.push(match receiver {
            SyntaxElement::Token(name) => name.text().to_owned(),
            SyntaxElement::Node(node) => match Expr::cast(node.clone()) {
                Some(expr) => rewritten(around, expr.without_parens().syntax())?,
                None => rewritten(around, node)?,
            },
        });
    }
    for argument in usage.arguments.iter().flatten() {
        let value = rewritten(around, &argument.syntax().first_child()?)?;
        match argument.label() {
            Some(label) => operands.named.push((label.text().to_owned(), value)),
            None => operands.positional.push(value),
        }
    }
    (!operands.positional.iter().any(|operand| around.has_fields(operand))).then_some(operands)
}

fn spell(
    around: &Surroundings,
    translation: &Translation,
    name: &str,
    given: &Operands,
) -> Option<Vec<String>> {
    let parameters: Vec<_> = translation.parameters.split_whitespace().collect();
    // `ddof` is never the second argument in Python, where `axis` is.
    let positional = parameters.iter().take_while(|&&parameter| parameter != "ddof").count();
    if translation.agreement == Agreement::Never || given.positional.len() > positional {
        return None;
    }
    let mut operands: Vec<_> = parameters.iter().copied().zip(given.positional.iter().cloned()).collect();
    let mut axis = String::new();
    let mut ddofs = vec!["0", "1"];
    for (label, value) in &given.named {
        if parameters[given.positional.len()..].contains(&label.as_str()) {
            operands.push((label, value.clone()));
        } else if label == "axis" && translation.spelling.contains("{axis}") && matches!(&**value, "0" | "1")
        {
            axis = format!(", axis: {value}");
        } else if label == "ddof" && translation.spelling.contains("{ddof}") && value.parse::<u32>().is_ok() {
            ddofs = vec![value];
        } else {
            return None;
        }
    }
    if !parameters.iter().all(|parameter| operands.iter().any(|(name, _)| name == parameter)) {
        return None;
    }

    if axis.is_empty() {
        match translation.agreement {
            Agreement::Flattened if around.may_be_matrix(&operands[0].1) => {
                operands[0].1 = format!("reshape({}, width: 1)", operands[0].1);
            }
            Agreement::Columns if operands.iter().any(|(_, operand)| around.may_be_matrix(operand)) => {
                return None;
            }
            _ => {}
        }
    }
    let spelling = translation.spelling.replace("NAME", name).replace("{axis}", &axis);
    let mut texts: Vec<_> = ddofs
        .iter()
        .map(|ddof| fill(&spelling.replace("{ddof}", &format!(", ddof: {ddof}")), &operands))
        .collect();
    texts.dedup();
    Some(texts)
}

/// The text of `node`, with each Python name in it rewritten. Returns `None` if one of them cannot be.
fn rewritten(around: &Surroundings, node: &SyntaxNode) -> Option<String> {
    if let Some(field) = ast::Index::cast(node.clone()).and_then(|index| as_field(&index)) {
        return Some(field);
    }
    // The use that `x.shape[0]` is starts at the index's first child.
    let start = if node.kind() == SyntaxKind::Index { node.first_child()? } else { node.clone() };
    let is_whole = |usage: &Usage| usage.node == *node && !may_be_a_field(around, usage);
    if let Some(usage) = around.usage(&start).filter(is_whole) {
        let [only] = rewrite(around, &usage)?.texts.try_into().ok()?;
        return Some(only);
    }
    if matches!(node.kind(), SyntaxKind::Error | SyntaxKind::MethodCall) {
        return None;
    }
    let mut text = String::new();
    for child in node.children_with_tokens() {
        match child {
            SyntaxElement::Node(child) => text += &rewritten(around, &child)?,
            SyntaxElement::Token(token) if token.text() == "=" => text += ": ",
            SyntaxElement::Token(token) => text += token.text(),
        }
    }
    Some(text)
}

/// Whether this is the `size` of `r.size`, say, where `r` has fields or is the result of a call.
fn may_be_a_field(around: &Surroundings, usage: &Usage) -> bool {
    let Form::Member(receiver) = &usage.form else { return false };
    usage.arguments.is_none()
        && (receiver.kind() == SyntaxKind::Call || around.has_fields(&receiver.to_string()))
}

/// Rewrites `t["unit price"]` as `t.unit_price`.
pub(super) fn as_field(index: &ast::Index) -> Option<String> {
    let Expr::Text(text) = index.index()? else { return None };
    let field = text.value()?.replace(' ', "_");
    let table = index.value()?;
    (is_name(&field) && matches!(table, Expr::NameRef(_))).then(|| format!("{}.{field}", table.syntax()))
}

fn in_place_of(node: &SyntaxNode, text: &str) -> String {
    use SyntaxKind::*;
    let is_operand =
        node.parent().is_some_and(|parent| matches!(parent.kind(), Chain | Negation | Index | FieldAccess));
    if is_operand { as_operand(text) } else { text.to_owned() }
}
