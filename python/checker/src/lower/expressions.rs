//! Lowers expressions. A comprehension becomes the loops that it stands for.

use ruff_python_ast::{self as ast, CmpOp};

use super::Lowerer;
use crate::catalogue;
use crate::ir::{
    Argument, Arm, Collection, Comparison, Definition, Expr, ExprKind, Literal, Name, Passing, Scope, Stmt,
    StmtKind, UnitKind,
};
use crate::syntax::with_stack;

/// A longer literal is no option, key or column name.
const MAX_LITERAL_BYTES: usize = 64;

fn literal(kind: Literal, text: &str) -> ExprKind {
    ExprKind::Literal(kind, (text.len() <= MAX_LITERAL_BYTES).then(|| Name::new(text)))
}

impl Lowerer<'_> {
    pub(super) fn expression(&mut self, written: &ast::Expr) -> Expr {
        let kind = with_stack(|| self.expression_kind(written));
        self.make(written, kind)
    }

    fn boxed(&mut self, written: &ast::Expr) -> Box<Expr> {
        Box::new(self.expression(written))
    }

    fn all<'e>(&mut self, written: impl IntoIterator<Item = &'e ast::Expr>) -> Vec<Expr> {
        written.into_iter().map(|expression| self.expression(expression)).collect()
    }

    /// Lowers what is assigned to.
    pub(super) fn target(&mut self, written: &ast::Expr) -> Expr {
        let kind = with_stack(|| match written {
            ast::Expr::Name(name) => ExprKind::Variable(self.bind(&name.id, None)),
            ast::Expr::Tuple(ast::ExprTuple { elts, .. }) | ast::Expr::List(ast::ExprList { elts, .. }) => {
                ExprKind::Display(Collection::Tuple, elts.iter().map(|part| self.target(part)).collect())
            }
            ast::Expr::Starred(rest) => ExprKind::Starred(Box::new(self.target(&rest.value))),
            _ => {
                self.note_store(written);
                self.expression_kind(written)
            }
        });
        self.make(written, kind)
    }

    fn mention(&mut self, word: &str) {
        let unit = &mut self.current.unit;
        unit.mentions_order = unit.mentions_order || catalogue::may_give_order(word);
        unit.mentions_prange |= word == "prange";
    }

    fn expression_kind(&mut self, written: &ast::Expr) -> ExprKind {
        match written {
            ast::Expr::Name(name) if name.id.is_empty() => ExprKind::Broken,
            ast::Expr::IpyEscapeCommand(_) => ExprKind::Broken,
            ast::Expr::Name(name) => ExprKind::Variable(self.read(&name.id)),
            ast::Expr::NoneLiteral(_) => literal(Literal::None, "None"),
            ast::Expr::EllipsisLiteral(_) => ExprKind::Slice(Vec::new()),
            ast::Expr::BooleanLiteral(_) => literal(Literal::Int, self.source(written)),
            ast::Expr::NumberLiteral(number) => match number.value {
                ast::Number::Int(_) => literal(Literal::Int, self.source(written)),
                ast::Number::Float(_) => literal(Literal::Float, self.source(written)),
                ast::Number::Complex { .. } => literal(Literal::Complex, self.source(written)),
            },
            ast::Expr::StringLiteral(text) => literal(Literal::Text, text.value.to_str()),
            ast::Expr::BytesLiteral(_) => ExprKind::Literal(Literal::Text, None),
            // A device's number does not matter.
            ast::Expr::FString(_) if self.source(written).get(2..7) == Some("cuda:") => {
                literal(Literal::Text, "cuda")
            }
            ast::Expr::FString(text) => self.format(text.value.elements()),
            ast::Expr::TString(text) => self.format(text.value.elements()),
            ast::Expr::Attribute(read) => {
                self.current.mentions.push(read.attr.id.clone());
                ExprKind::Attribute(self.boxed(&read.value), read.attr.id.clone())
            }
            ast::Expr::Subscript(read) => {
                ExprKind::Subscript(self.boxed(&read.value), self.boxed(&read.slice))
            }
            ast::Expr::Slice(slice) => {
                let bounds = [&slice.lower, &slice.upper, &slice.step];
                ExprKind::Slice(self.all(bounds.into_iter().filter_map(|bound| bound.as_deref())))
            }
            ast::Expr::Call(call) => self.call(call),
            ast::Expr::BinOp(it) => ExprKind::Binary(it.op, self.boxed(&it.left), self.boxed(&it.right)),
            ast::Expr::UnaryOp(unary) => match (unary.op, self.boxed(&unary.operand)) {
                (ast::UnaryOp::Not, operand) => ExprKind::Not(operand),
                (_, operand) => match operand.kind {
                    ExprKind::Literal(kind, _) => literal(kind, self.source(written)),
                    _ => ExprKind::Sign(operand),
                },
            },
            ast::Expr::Compare(compare) => {
                let comparison = match &*compare.ops {
                    [CmpOp::Is] => Comparison::Is,
                    [CmpOp::IsNot] => Comparison::IsNot,
                    [CmpOp::In | CmpOp::NotIn] => Comparison::Membership,
                    all if all.contains(&CmpOp::Eq) || all.contains(&CmpOp::NotEq) => Comparison::Equality,
                    _ => Comparison::Ordering,
                };
                ExprKind::Compare(
                    comparison,
                    self.all([&*compare.left].into_iter().chain(&compare.comparators)),
                )
            }
            ast::Expr::BoolOp(it) => {
                ExprKind::Logical { is_and: it.op == ast::BoolOp::And, operands: self.all(&it.values) }
            }
            ast::Expr::If(it) => ExprKind::Conditional(Box::new(
                [&it.test, &it.body, &it.orelse].map(|part| self.expression(part)),
            )),
            ast::Expr::List(list) => ExprKind::Display(Collection::List, self.all(&list.elts)),
            ast::Expr::Tuple(tuple) => ExprKind::Display(Collection::Tuple, self.all(&tuple.elts)),
            ast::Expr::Set(set) => {
                self.current.unit.mentions_order = true;
                ExprKind::Display(Collection::Set, self.all(&set.elts))
            }
            ast::Expr::Dict(dict) => {
                let entry = |item: &ast::DictItem| {
                    (item.key.as_ref().map(|key| self.expression(key)), self.expression(&item.value))
                };
                ExprKind::Dict(dict.items.iter().map(entry).collect())
            }
            ast::Expr::ListComp(it) => self.comprehension(Collection::List, &it.generators, None, &it.elt),
            ast::Expr::Generator(it) => self.comprehension(Collection::List, &it.generators, None, &it.elt),
            ast::Expr::SetComp(it) => self.comprehension(Collection::Set, &it.generators, None, &it.elt),
            ast::Expr::DictComp(it) => {
                self.comprehension(Collection::Dict, &it.generators, it.key.as_deref(), &it.value)
            }
            ast::Expr::Starred(starred) => ExprKind::Starred(self.boxed(&starred.value)),
            ast::Expr::Named(it) => ExprKind::Named(Box::new(self.target(&it.target)), self.boxed(&it.value)),
            ast::Expr::Await(awaited) => self.expression_kind(&awaited.value),
            ast::Expr::Yield(yielded) => {
                self.current.unit.is_generator = true;
                match &yielded.value {
                    Some(value) => ExprKind::Yield { value: self.boxed(value), is_from: false },
                    None => literal(Literal::None, "None"),
                }
            }
            ast::Expr::YieldFrom(yielded) => {
                self.current.unit.is_generator = true;
                ExprKind::Yield { value: self.boxed(&yielded.value), is_from: true }
            }
            ast::Expr::Lambda(lambda) => {
                let id = self.unit(Name::new_static("lambda"), written, UnitKind::Function, |lowerer| {
                    if let Some(parameters) = &lambda.parameters {
                        lowerer.parameters(parameters);
                    }
                    let kind = StmtKind::Return(Some(lowerer.expression(&lambda.body)));
                    let node = lowerer.node(&*lambda.body);
                    lowerer.current.unit.body = vec![Stmt { node, contract: None, kind }];
                });
                ExprKind::Definition(Definition::Function { id, is_decorated: false })
            }
        }
    }

    fn format<'e>(&mut self, parts: impl Iterator<Item = &'e ast::InterpolatedStringElement>) -> ExprKind {
        ExprKind::Format(self.all(parts.filter_map(|part| Some(&*part.as_interpolation()?.expression))))
    }

    fn call(&mut self, call: &ast::ExprCall) -> ExprKind {
        let word = match &*call.func {
            ast::Expr::Name(name) => name.id.as_str(),
            ast::Expr::Attribute(method) if !method.value.is_string_literal_expr() => method.attr.id.as_str(),
            _ => "",
        };
        self.mention(word);
        if word.contains("seed") && !call.arguments.is_empty() {
            self.seed_calls.insert(self.source(&*call.func));
        }
        let callee = self.boxed(&call.func);
        let mut arguments = Vec::with_capacity(call.arguments.len());
        for written in call.arguments.args.iter() {
            let (passing, value) = match written {
                ast::Expr::Starred(starred) => (Passing::Star, self.expression(&starred.value)),
                _ => (Passing::Position, self.expression(written)),
            };
            arguments.push(Argument { node: value.node, passing, value });
        }
        for keyword in &call.arguments.keywords {
            let passing =
                keyword.arg.as_ref().map_or(Passing::DoubleStar, |name| Passing::Keyword(name.id.clone()));
            arguments.push(Argument {
                node: self.node(keyword),
                passing,
                value: self.expression(&keyword.value),
            });
        }
        ExprKind::Call(callee, arguments)
    }

    fn comprehension(
        &mut self,
        collection: Collection,
        clauses: &[ast::Comprehension],
        key: Option<&ast::Expr>,
        value: &ast::Expr,
    ) -> ExprKind {
        self.current.unit.mentions_order |= collection == Collection::Set;
        let outer = self.current.shadows.len();
        let mut loops = Vec::new();
        for clause in clauses {
            let iterable = self.expression(&clause.iter);
            self.shadow(&clause.target);
            loops.push((self.node(clause), iterable, self.target(&clause.target), self.all(&clause.ifs)));
        }
        let kind = StmtKind::Emit(key.map(|key| self.expression(key)), self.expression(value));
        let mut body = vec![Stmt { node: self.node(value), contract: None, kind }];
        self.current.shadows.truncate(outer);
        for (node, iterable, target, operands) in loops.into_iter().rev() {
            if !operands.is_empty() {
                let test = Some(Expr { node, kind: ExprKind::Logical { is_and: true, operands } });
                let kind = StmtKind::If(vec![Arm { node, contract: None, test, body }]);
                body = vec![Stmt { node, contract: None, kind }];
            }
            let kind = StmtKind::For {
                target,
                iterable,
                body,
                otherwise: Vec::new(),
                is_comprehension: true,
                is_index_idle: false,
            };
            body = vec![Stmt { node, contract: None, kind }];
        }
        ExprKind::Comprehension(collection, body)
    }

    /// Gives the names in a comprehension's target slots of their own.
    fn shadow(&mut self, target: &ast::Expr) {
        match target {
            ast::Expr::Name(name) => {
                let slot = self.new_slot(&name.id, Scope::Local);
                self.current.shadows.push((name.id.clone(), slot));
            }
            ast::Expr::Tuple(ast::ExprTuple { elts, .. }) | ast::Expr::List(ast::ExprList { elts, .. }) => {
                elts.iter().for_each(|part| self.shadow(part));
            }
            ast::Expr::Starred(rest) => self.shadow(&rest.value),
            _ => {}
        }
    }
}
