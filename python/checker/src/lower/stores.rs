//! Notes what a function may write, so that one which is checked alone knows whose summaries to ask for.

use ruff_python_ast as ast;

use super::Lowerer;
use crate::ir::{ANY_FIELD, Name, UnitKind, attribute_key};

/// Where a chain of attributes and subscripts starts.
pub(super) struct Place {
    /// There is none if the chain starts at a call, as `type(self).count` does.
    variable: Option<Name>,
    /// The attribute that is read from the start, unless that is `__class__`.
    attribute: Option<Name>,
}

fn place(mut written: &ast::Expr) -> Place {
    let mut attribute = None;
    loop {
        written = match written {
            ast::Expr::Subscript(subscript) => {
                attribute = None;
                &subscript.value
            }
            ast::Expr::Attribute(read) if read.attr.id != "__class__" => {
                attribute = Some(&read.attr.id);
                &read.value
            }
            _ => {
                let variable = written.as_name_expr().map(|name| name.id.clone());
                return Place { variable, attribute: attribute.cloned() };
            }
        };
    }
}

impl Lowerer<'_> {
    /// Notes that something may be written through this expression.
    pub(super) fn note_store(&mut self, written: &ast::Expr) {
        self.note_place(place(written));
    }

    /// Notes that `target` may become another name for `value`, or for a part of it.
    pub(super) fn note_alias(&mut self, target: &ast::Expr, value: &ast::Expr) {
        if let Some(target) = target.as_name_expr().filter(|_| self.current.is_in_function) {
            let place = place(value);
            if place.variable.is_some() {
                self.current.aliased.entry(target.id.clone()).or_default().push(place);
            }
        }
    }

    /// A call that is made for its effects may write to its arguments.
    pub(super) fn note_arguments(&mut self, call: &ast::ExprCall) {
        let named = call.arguments.keywords.iter().map(|keyword| &keyword.value);
        for mut place in call.arguments.args.iter().chain(named).map(place) {
            if place.attribute.is_none() && self.is_receiver(&place) {
                place.attribute = Some(Name::new_static(ANY_FIELD));
            }
            self.note_place(place);
        }
    }

    fn is_receiver(&self, place: &Place) -> bool {
        let unit = &self.current.unit;
        let receiver = unit.parameters.first().filter(|_| unit.class.is_some());
        let receiver = receiver.and_then(|it| unit.variables.get(it.slot as usize));
        receiver.is_some_and(|receiver| Some(&receiver.name) == place.variable.as_ref())
    }

    fn note_place(&mut self, place: Place) {
        let mut pending = vec![place];
        while let Some(place) = pending.pop() {
            let is_instance = self.is_receiver(&place) && self.current.unit.kind != UnitKind::ClassMethod;
            match place.attribute {
                Some(field) if is_instance => {
                    let field = if field == "__dict__" { Name::new_static(ANY_FIELD) } else { field };
                    if !self.current.unit.stored_fields.contains(&field) {
                        self.current.unit.stored_fields.push(field);
                    }
                    continue;
                }
                // What it is assigned on may be a class.
                Some(attribute) => {
                    let writers = self.module.global_writers.entry(attribute_key(&attribute)).or_default();
                    if writers.last() != Some(&self.current.root) {
                        writers.push(self.current.root);
                    }
                }
                None => {}
            }
            if let Some(variable) = place.variable {
                let slot = self.slot(&variable);
                self.current.written.insert(slot);
                pending.extend(self.current.aliased.remove(&variable).unwrap_or_default());
            }
        }
    }
}
