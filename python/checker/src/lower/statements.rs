//! Lowers statements, and gives each its contract.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, CmpOp};
use ruff_text_size::Ranged;

use super::Lowerer;
use crate::contracts::{ContractKind, range_of};
use crate::ir::{
    Accumulation, Arm, Definition, Expr, ExprKind, Name, Operator, Scope, Stmt, StmtKind, UnitKind,
};
use crate::syntax::with_stack;

impl<'a> Lowerer<'a> {
    pub(super) fn block(&mut self, written: &[ast::Stmt]) -> Vec<Stmt> {
        let mut block = Vec::with_capacity(written.len());
        with_stack(|| written.iter().for_each(|statement| self.statement(statement, &mut block)));
        block
    }

    fn claim(&mut self, statement: &ast::Stmt, name: &str) -> Option<ContractKind> {
        let contract = self.comments.claim(range_of(statement), name);
        self.current.unit.has_contract |= contract.is_some();
        contract
    }

    fn claim_header(&mut self, whole: &impl Ranged, body: &[ast::Stmt], name: &str) -> Option<ContractKind> {
        let body = range_of(body.first()?).start();
        let contract = self.comments.claim_header(range_of(whole), body, false, name);
        self.current.unit.has_contract |= contract.is_some();
        contract
    }

    fn statement(&mut self, written: &ast::Stmt, block: &mut Vec<Stmt>) {
        if let ast::Stmt::For(each) = written {
            self.note_alias(&each.target, &each.iter);
        }
        let (contract, kind) = match written {
            ast::Stmt::FunctionDef(function) => return self.function(function, block),
            ast::Stmt::ClassDef(class) => return self.class(class, block),
            ast::Stmt::Import(import) => return self.import(import, block),
            ast::Stmt::ImportFrom(import) => return self.import_from(import, block),
            ast::Stmt::Global(global) => return self.declare(&global.names, Scope::Global),
            ast::Stmt::Nonlocal(nonlocal) => return self.declare(&nonlocal.names, Scope::Nonlocal),
            ast::Stmt::Match(matching) => return self.matching(matching, block),
            ast::Stmt::Pass(_) | ast::Stmt::TypeAlias(_) | ast::Stmt::IpyEscapeCommand(_) => return,
            ast::Stmt::Delete(delete) => {
                for target in delete.targets.iter().filter(|target| target.is_subscript_expr()) {
                    let kind = StmtKind::Delete(self.expression(target));
                    block.push(Stmt { node: self.node(written), contract: None, kind });
                }
                return;
            }
            ast::Stmt::Return(statement) => {
                let name = self.current.unit.name.clone();
                let value = statement.value.as_deref().map(|value| self.expression(value));
                (self.claim(written, &name), StmtKind::Return(value))
            }
            ast::Stmt::Assign(assign) => {
                let name = assign.targets.first().map_or("", |target| self.source(target));
                (self.claim(written, name), self.assignment(&assign.targets, &assign.value))
            }
            ast::Stmt::AnnAssign(assign) => {
                if let (UnitKind::Class, ast::Expr::Name(name)) = (self.current.unit.kind, &*assign.target) {
                    self.current.unit.annotated.push(name.id.clone());
                }
                let Some(value) = &assign.value else { return };
                let contract = self.claim(written, self.source(&*assign.target));
                (contract, self.assignment(std::slice::from_ref(&assign.target), value))
            }
            ast::Stmt::AugAssign(assign) => {
                self.note_store(&assign.target);
                let accumulation = Accumulation {
                    node: self.node(written),
                    current: self.expression(&assign.target),
                    operand: self.expression(&assign.value),
                    target: self.target(&assign.target),
                    operator: assign.op,
                    is_in_place: true,
                };
                (
                    self.claim(written, self.source(&*assign.target)),
                    StmtKind::Accumulate(Box::new(accumulation)),
                )
            }
            ast::Stmt::Expr(statement) => {
                if statement.value.is_literal_expr() {
                    return;
                }
                let named = statement.value.as_call_expr().map_or(&*statement.value, |call| &call.func);
                if let ast::Expr::Attribute(method) = named {
                    self.note_store(&method.value);
                }
                if let Some(call) = statement.value.as_call_expr() {
                    self.note_arguments(call);
                }
                (
                    self.claim(written, self.source(named)),
                    StmtKind::Evaluate(self.expression(&statement.value)),
                )
            }
            ast::Stmt::Assert(assert) => {
                (self.claim(written, "assert"), StmtKind::Evaluate(self.expression(&assert.test)))
            }
            ast::Stmt::If(branch) => {
                let mut arms = vec![self.arm(written, Some(&branch.test), &branch.body)];
                for clause in &branch.elif_else_clauses {
                    arms.push(self.arm(clause, clause.test.as_ref(), &clause.body));
                }
                (None, StmtKind::If(arms))
            }
            ast::Stmt::For(each) => (
                self.claim_header(written, &each.body, self.source(&*each.target)),
                StmtKind::For {
                    iterable: self.expression(&each.iter),
                    target: self.target(&each.target),
                    body: self.block(&each.body),
                    otherwise: self.block(&each.orelse),
                    is_comprehension: false,
                    is_index_idle: super::uses::is_index_idle(each),
                },
            ),
            ast::Stmt::While(repeat) => (
                self.claim_header(written, &repeat.body, "while"),
                StmtKind::While {
                    test: self.expression(&repeat.test),
                    body: self.block(&repeat.body),
                    otherwise: self.block(&repeat.orelse),
                },
            ),
            ast::Stmt::With(with) => {
                let item = |item: &ast::WithItem| {
                    (
                        self.expression(&item.context_expr),
                        item.optional_vars.as_deref().map(|it| self.target(it)),
                    )
                };
                let items = with.items.iter().map(item).collect();
                (
                    self.claim_header(written, &with.body, "with"),
                    StmtKind::With(items, self.block(&with.body)),
                )
            }
            ast::Stmt::Try(attempt) => (
                None,
                StmtKind::Try {
                    body: self.block(&attempt.body),
                    handlers: attempt.handlers.iter().map(|handler| self.handler(handler)).collect(),
                    otherwise: self.block(&attempt.orelse),
                    finally: self.block(&attempt.finalbody),
                },
            ),
            ast::Stmt::Raise(_) => (None, StmtKind::Raise),
            ast::Stmt::Break(_) => (None, StmtKind::Break),
            ast::Stmt::Continue(_) => (None, StmtKind::Continue),
        };
        block.push(Stmt { node: self.node(written), contract, kind });
    }

    fn assignment(&mut self, targets: &[ast::Expr], value: &ast::Expr) -> StmtKind {
        let mut is_extreme = false;
        if let [target] = targets {
            self.note_alias(target, value);
            if let Some(accumulation) = self.accumulation(target, value) {
                return StmtKind::Accumulate(Box::new(accumulation));
            }
            let is_target = |operand: &ast::Expr| self.rereads(target, operand);
            is_extreme = match value {
                ast::Expr::Call(call) => {
                    let callee = self.source(&*call.func).rsplit('.').next().unwrap_or_default();
                    ["min", "max", "minimum", "maximum"].contains(&callee)
                        && call.arguments.keywords.is_empty()
                        && call.arguments.args.iter().any(is_target)
                }
                ast::Expr::BoolOp(logical) => {
                    logical.values.iter().any(is_target)
                        && logical
                            .values
                            .iter()
                            .all(|operand| is_target(operand) || operand.is_compare_expr())
                }
                _ => false,
            };
            let sides = [self.source(target), self.source(value)];
            is_extreme |=
                self.compared.is_some_and(|[left, right]| sides == [left, right] || sides == [right, left]);
        }
        let value = self.expression(value);
        StmtKind::Assign {
            targets: targets.iter().map(|target| self.target(target)).collect(),
            value,
            is_extreme,
        }
    }

    /// Whether `operand` is `target` again, or the `d.get(k, …)` of a target `d[k]`.
    fn rereads(&self, target: &ast::Expr, operand: &ast::Expr) -> bool {
        if let (ast::Expr::Subscript(element), ast::Expr::Call(call)) = (target, operand) {
            return self.source(&*call.func).strip_suffix(".get") == Some(self.source(&*element.value));
        }
        self.source(target) == self.source(operand)
    }

    fn accumulation(&mut self, target: &ast::Expr, value: &ast::Expr) -> Option<Accumulation> {
        let operation = value.as_bin_op_expr()?;
        let (current, operand) = match operation.op {
            Operator::MatMult | Operator::Pow => return None,
            _ if self.rereads(target, &operation.left) => (&operation.left, &operation.right),
            Operator::Add | Operator::Mult if self.rereads(target, &operation.right) => {
                (&operation.right, &operation.left)
            }
            _ => return None,
        };
        Some(Accumulation {
            node: self.node(value),
            current: self.expression(current),
            operand: self.expression(operand),
            target: self.target(target),
            operator: operation.op,
            is_in_place: false,
        })
    }

    fn arm(&mut self, whole: &impl Ranged, test: Option<&ast::Expr>, body: &[ast::Stmt]) -> Arm {
        let contract = test.and_then(|_| self.claim_header(whole, body, "if"));
        let compared = test.and_then(ast::Expr::as_compare_expr).and_then(|test| {
            let ([CmpOp::Lt | CmpOp::LtE | CmpOp::Gt | CmpOp::GtE], [right]) =
                (&*test.ops, &*test.comparators)
            else {
                return None;
            };
            Some([self.source(&*test.left), self.source(right)])
        });
        let test = test.map(|test| self.expression(test));
        let outer = std::mem::replace(&mut self.compared, compared);
        let body = self.block(body);
        self.compared = outer;
        Arm { node: self.node(whole), contract, test, body }
    }

    fn assign(&mut self, at: &impl Ranged, target: ExprKind, value: Expr) -> Stmt {
        let targets = vec![self.make(at, target)];
        Stmt {
            node: self.node(at),
            contract: None,
            kind: StmtKind::Assign { targets, value, is_extreme: false },
        }
    }

    /// Binds a name to a value of unknown kind.
    fn capture(&mut self, name: &ast::Identifier, sources: Vec<Expr>) -> Stmt {
        let value = self.make(name, ExprKind::Derived(sources));
        let slot = self.bind(&name.id, None);
        self.assign(name, ExprKind::Variable(slot), value)
    }

    fn handler(&mut self, ast::ExceptHandler::ExceptHandler(handler): &ast::ExceptHandler) -> Vec<Stmt> {
        let mut body: Vec<_> = handler.name.iter().map(|name| self.capture(name, Vec::new())).collect();
        body.append(&mut self.block(&handler.body));
        body
    }

    fn matching(&mut self, written: &ast::StmtMatch, block: &mut Vec<Stmt>) {
        let subject = self.new_slot(&Name::empty(), Scope::Local);
        let value = self.expression(&written.subject);
        block.push(self.assign(&*written.subject, ExprKind::Variable(subject), value));
        let read = |lowerer: &mut Self| vec![lowerer.make(&*written.subject, ExprKind::Variable(subject))];
        let mut arms = Vec::new();
        for case in &written.cases {
            let mut captures = Captures(Vec::new());
            captures.visit_pattern(&case.pattern);
            for name in captures.0 {
                let sources = read(self);
                block.push(self.capture(name, sources));
            }
            let mut tested = read(self);
            tested.extend(case.guard.as_deref().map(|guard| self.expression(guard)));
            let is_default = case.guard.is_none() && case.pattern.is_irrefutable();
            let test = (!is_default).then(|| self.make(&case.pattern, ExprKind::Derived(tested)));
            arms.push(Arm { node: self.node(case), contract: None, test, body: self.block(&case.body) });
        }
        block.push(Stmt { node: self.node(written), contract: None, kind: StmtKind::If(arms) });
    }

    fn declare(&mut self, names: &[ast::Identifier], scope: Scope) {
        for name in names {
            let slot = self.slot(&name.id);
            self.current.unit.variables[slot as usize].scope = scope;
        }
    }

    fn define(&mut self, at: &impl Ranged, name: &Name, definition: Definition) -> Stmt {
        let slot = self.bind(name, Some(&definition));
        let value = self.make(at, ExprKind::Definition(definition));
        self.assign(at, ExprKind::Variable(slot), value)
    }

    fn function(&mut self, written: &ast::StmtFunctionDef, block: &mut Vec<Stmt>) {
        let (mut kind, mut is_bound, mut decorators) = (UnitKind::Function, true, Vec::new());
        for decorator in &written.decorator_list {
            match self.source(&decorator.expression).rsplit('.').next().unwrap_or_default() {
                "staticmethod" => kind = UnitKind::StaticMethod,
                "classmethod" => kind = UnitKind::ClassMethod,
                "property" | "cached_property" => kind = UnitKind::Property,
                "setter" | "deleter" | "overload" => is_bound = false,
                _ => decorators.push(&decorator.expression),
            }
        }
        let name = &written.name;
        let contract = written.body.first().and_then(|body| {
            self.comments.claim_header(range_of(written), range_of(body).start(), true, &name.id)
        });
        let id = self.unit(name.id.clone(), name, kind, |lowerer| {
            lowerer.current.unit.contract = contract;
            lowerer.current.unit.has_contract = contract.is_some();
            lowerer.current.unit.decorators = decorators.iter().map(|it| lowerer.expression(it)).collect();
            lowerer.current.unit.decorator_variables = lowerer.current.unit.variables.len();
            lowerer.parameters(&written.parameters);
            lowerer.current.unit.body = lowerer.block(&written.body);
        });
        if is_bound {
            let definition = Definition::Function { id, is_decorated: !decorators.is_empty() };
            block.push(self.define(name, &name.id, definition));
        }
    }

    fn class(&mut self, written: &ast::StmtClassDef, block: &mut Vec<Stmt>) {
        let name = &written.name;
        let id = self.unit(name.id.clone(), name, UnitKind::Class, |lowerer| {
            let bases = written.arguments.iter().flat_map(|arguments| arguments.args.iter());
            // `Base[T]` is `Base`.
            let bases = bases.map(|base| base.as_subscript_expr().map_or(base, |generic| &generic.value));
            lowerer.current.unit.bases = bases.map(|base| lowerer.expression(base)).collect();
            let metaclass = written.arguments.iter().filter_map(|it| it.find_keyword("metaclass"));
            let decorators = written.decorator_list.iter().map(|decorator| &decorator.expression);
            lowerer.current.unit.decorators =
                decorators.chain(metaclass.map(|it| &it.value)).map(|it| lowerer.expression(it)).collect();
            lowerer.current.slots.clear();
            lowerer.current.unit.body = lowerer.block(&written.body);
        });
        block.push(self.define(name, &name.id, Definition::Class(id)));
    }

    fn import(&mut self, written: &ast::StmtImport, block: &mut Vec<Stmt>) {
        for alias in &written.names {
            let top = Name::new(alias.name.id.split('.').next().unwrap_or_default());
            self.module.imported.insert(top.clone());
            let (name, module) =
                alias.asname.as_ref().map_or((&top, &top), |name| (&name.id, &alias.name.id));
            self.aliases.insert(name.clone(), module.to_string());
            block.push(self.define(alias, name, Definition::Import { module: module.clone(), member: None }));
        }
    }

    fn import_from(&mut self, written: &ast::StmtImportFrom, block: &mut Vec<Stmt>) {
        let dotted = written.module.as_ref().map_or("", |module| module.id.as_str());
        let module = Name::from(".".repeat(written.level as usize) + dotted);
        self.module.imported.extend(module.split('.').next().map(Name::new));
        for alias in &written.names {
            let member = &alias.name.id;
            if member == "*" {
                self.module.star_imports.push(module.clone());
                continue;
            }
            let name = alias.asname.as_ref().map_or(member, |name| &name.id);
            self.aliases.insert(name.clone(), format!("{module}.{member}"));
            // The top level reads what it imports only where it uses the name.
            if self.current.unit.kind != UnitKind::Module || name != member {
                self.current.mentions.push(member.clone());
            }
            let definition = Definition::Import { module: module.clone(), member: Some(member.clone()) };
            block.push(self.define(alias, name, definition));
        }
    }
}

/// The names that a pattern binds.
struct Captures<'a>(Vec<&'a ast::Identifier>);

impl<'a> Visitor<'a> for Captures<'a> {
    fn visit_pattern(&mut self, pattern: &'a ast::Pattern) {
        match pattern {
            ast::Pattern::MatchAs(capture) => self.0.extend(&capture.name),
            ast::Pattern::MatchStar(rest) => self.0.extend(&rest.name),
            ast::Pattern::MatchMapping(mapping) => self.0.extend(&mapping.rest),
            _ => {}
        }
        visitor::walk_pattern(self, pattern);
    }
}
