//! Reads a function's header.

use std::sync::Arc;

use lanekeeper_lattice::Class;
use lanekeeper_lattice::signature::{Declared, Fields, Name, Layout, Signature};
use lanekeeper_syntax::ast::{self, AstNode};
use lanekeeper_syntax::{SyntaxKind, SyntaxToken};

use crate::items::Function;

#[salsa::tracked]
pub fn signature<'db>(db: &'db dyn salsa::Database, function: Function<'db>) -> Arc<Signature> {
    let syntax = function.syntax(db);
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
    let is = |ty: &Option<ast::Type>, word| {
        ty.as_ref().and_then(ast::Type::name).is_some_and(|name| name.text() == word)
    };
    let (mut fields, mut scalars) = (Fields::default(), Vec::new());
    for field in ty.iter().flat_map(ast::Type::fields) {
        if field.name().is_some_and(|name| fields.add(name.text())) {
            scalars.push(is(&field.ty(), "Float"));
        }
    }
    if !scalars.is_empty() {
        return Declared { name, class, layout: Layout::Record(Arc::new(fields)), scalars };
    }
    let layout = if is(&ty, "Float") || is(&ty, "Column") { Layout::Value } else { Layout::Unknown };
    Declared { name, class, layout, scalars: vec![is(&ty, "Float")] }
}

pub fn written_class(qualifier: Option<SyntaxToken>) -> Option<Class> {
    match qualifier?.kind() {
        SyntaxKind::ExactKw => Some(Class::Exact),
        SyntaxKind::ReplayKw => Some(Class::Replay),
        SyntaxKind::ApproxKw => Some(Class::Approx),
        _ => None,
    }
}
