//! Reads a function's header.

use std::sync::Arc;

use lanekeeper_lattice::Class;
use lanekeeper_lattice::signature::{Declared, Fields, Layout, Name, Signature, ValueType};
use lanekeeper_syntax::ast::{self, AstNode};
use lanekeeper_syntax::{SyntaxKind, SyntaxToken};

use crate::names::items::Function;

#[salsa::tracked]
pub fn signature<'db>(db: &'db dyn salsa::Database, function: Function<'db>) -> Arc<Signature> {
    let syntax = function.syntax(db);
    if syntax.is_constant() {
        // A constant may have any shape, and `Matrix` is the type that claims none.
        let name = function.key(db).name.clone();
        let result = Declared { name, class: None, layout: Layout::Value, types: vec![ValueType::Matrix] };
        let broken = syntax.is_broken();
        return Arc::new(Signature { parameters: Vec::new(), result, ungrounded: false, broken });
    }
    let parameter = |param: ast::Param| {
        let name = param.name().map_or("".into(), |name| name.text().into());
        declared(name, written_class(param.class()), param.ty())
    };
    Arc::new(Signature {
        parameters: syntax.params().map(parameter).collect(),
        result: declared(function.key(db).name.clone(), written_class(syntax.class()), syntax.ty()),
        ungrounded: syntax.ungrounded().is_some(),
        broken: syntax.is_broken(),
    })
}

fn declared(name: Name, class: Option<Class>, ty: Option<ast::Type>) -> Declared {
    let mut fields = Fields::default();
    let mut types = Vec::new();
    for field in ty.iter().flat_map(ast::Type::fields) {
        // A repeated field is left out here, and reported when the body is lowered.
        if field.name().is_some_and(|name| fields.add(name.text())) {
            types.push(value_type(field.ty().as_ref()));
        }
    }
    if !types.is_empty() {
        return Declared { name, class, layout: Layout::Record(Arc::new(fields)), types };
    }
    let is_value = ["Float", "Column", "Matrix"].iter().any(|word| is_named(ty.as_ref(), word));
    let layout = if is_value { Layout::Value } else { Layout::Unknown };
    Declared { name, class, layout, types: vec![value_type(ty.as_ref())] }
}

fn is_named(ty: Option<&ast::Type>, word: &str) -> bool {
    ty.and_then(ast::Type::name).is_some_and(|name| name.text() == word)
}

/// The class that a keyword stands for.
pub fn written_class(qualifier: Option<SyntaxToken>) -> Option<Class> {
    match qualifier?.kind() {
        SyntaxKind::ExactKw => Some(Class::Exact),
        SyntaxKind::ReplayKw => Some(Class::Replay),
        SyntaxKind::ApproxKw => Some(Class::Approx),
        _ => None,
    }
}

fn value_type(ty: Option<&ast::Type>) -> ValueType {
    if is_named(ty, "Float") {
        ValueType::Float
    } else if is_named(ty, "Matrix") {
        ValueType::Matrix
    } else {
        ValueType::Column
    }
}
