//! Resolves a call's name, and lowers calls of the user's functions.

use lanekeeper_base::spelling::{counted, shorten};
use lanekeeper_lattice::body::Instruction;
use lanekeeper_lattice::signature::{Layout, Name, Signature};
use lanekeeper_syntax::ast::{self, AstNode, Expr};
use lanekeeper_syntax::{SyntaxToken, TextRange};

use super::lower::Lowering;
use super::records::Converted;
use super::{Problem, Unresolved};
use crate::catalogue::{CORE_NAMES, builtins_named};
use crate::code::Code;
use crate::db::{Db, File};
use crate::names::import_graph::{Import, imported_package, imports};
use crate::names::items::{Function, callee_named, function_named};
use crate::names::signatures::signature;

/// The user's function that a call in `file` names. Any other call is of a builtin, or of nothing.
///
/// It interns nothing, so it may be called outside a query.
pub fn called_function<'db>(db: &'db Db, file: File, call: &ast::Call) -> Option<Function<'db>> {
    let (file, name) = callee_to_look_up(db, file, call)?;
    function_named(db, file, name)
}

/// The file and the name to look a call's function up by, if it can be the user's.
fn callee_to_look_up(db: &Db, file: File, call: &ast::Call) -> Option<(File, Name)> {
    let (package, name) = call.callee()?;
    let file = match package {
        Some(package) => imported_package(db, file, package.text())?,
        None if CORE_NAMES.contains(&name.text()) => return None,
        None => file,
    };
    Some((file, name.text().into()))
}

impl<'db> Lowering<'db> {
    pub(super) fn call(&mut self, call: &ast::Call) -> Layout {
        let Some((package, name)) = call.callee() else { return self.unknown(call.range()) };
        let arguments: Vec<_> = call.args().collect();
        if let Some(function) = self.user_function(call) {
            return self.function_call(function, &name, &arguments);
        }
        if package.is_none() && builtins_named(name.text()).next().is_some() {
            return self.builtin_call(&name, &arguments);
        }
        if let Some(problem) = self.unresolved_callee(package.as_ref(), &name) {
            self.report(problem);
        }
        self.failed_call(&arguments, name.text_range())
    }

    /// Does what [`called_function`] does, within a query.
    pub(super) fn user_function(&self, call: &ast::Call) -> Option<Function<'db>> {
        let (file, name) = callee_to_look_up(self.db, self.file, call)?;
        callee_named(self.db, file, name)
    }

    /// A failed import has its own message, and may be the package that an unknown name means.
    pub(super) fn has_failed_import(&self) -> bool {
        imports(self.db, self.file).iter().any(|import| !matches!(import, Import::Package(..)))
    }

    fn unresolved_callee(&self, package: Option<&SyntaxToken>, name: &SyntaxToken) -> Option<Problem> {
        // A statement with a syntax error may have been meant to declare it, as `f := lambda …` or a `def` does.
        let first = package.unwrap_or(name).text();
        let is_broken = |local: u32| self.map.locals[local as usize].layout == Layout::Unknown;
        if self.skipped_names.contains(first)
            || (package.is_none() && self.look_up(first).is_some_and(is_broken))
        {
            return None;
        }
        let Some(package) = package else {
            return Some(Problem::unresolved(Unresolved::Function(None), name.text_range()));
        };
        if let Some(imported) = imported_package(self.db, self.file, package.text()) {
            return Some(Problem::unresolved(Unresolved::Function(Some(imported)), name.text_range()));
        }
        (!self.has_failed_import()).then(|| Problem::unresolved(Unresolved::Package, package.text_range()))
    }

    /// Pushes an unknown value. It still lowers the arguments, so that their names resolve and have hovers.
    pub(super) fn failed_call(&mut self, arguments: &[ast::Arg], range: TextRange) -> Layout {
        let outer = std::mem::replace(&mut self.quiet, true);
        for argument in arguments {
            let layout = match argument.value() {
                Some(Expr::Step(step)) => self.stray_step(&step),
                value => self.expression(value, range),
            };
            self.emit(Instruction::Discard(layout.part_count() as u32), range);
        }
        self.quiet = outer;
        self.unknown(range)
    }

    fn function_call(
        &mut self,
        function: Function<'db>,
        name: &SyntaxToken,
        arguments: &[ast::Arg],
    ) -> Layout {
        let signature = signature(self.db, function);
        let range = name.text_range();
        if signature.broken {
            return self.failed_call(arguments, range);
        }
        if let Some(problem) = argument_problem(signature, range, arguments) {
            self.report(problem);
            return self.failed_call(arguments, range);
        }
        for (argument, parameter) in arguments.iter().zip(&signature.parameters) {
            let layout = self.expression(argument.value(), range);
            self.convert(&layout, &parameter.layout, argument.range(), Converted::Argument(&parameter.name));
        }
        self.emit_call(function, range);
        signature.result.layout.clone()
    }

    /// Calls `function` with the arguments that are on the stack.
    pub(super) fn emit_call(&mut self, function: Function<'db>, range: TextRange) {
        let signature = signature(self.db, function);
        let key = function.key(self.db);
        let index = *self.callee_indices.entry(key.clone()).or_insert_with(|| {
            self.callees.push((key.clone(), 0));
            self.callees.len() as u32 - 1
        });
        let (_, calls) = &mut self.callees[index as usize];
        *calls += 1;
        let taken = signature.parameters.iter().map(|parameter| parameter.layout.part_count() as u32).sum();
        self.emit(
            Instruction::Call { callee: index, taken, given: signature.result.layout.part_count() as u32 },
            range,
        );
    }
}

fn argument_problem(signature: &Signature, callee: TextRange, arguments: &[ast::Arg]) -> Option<Problem> {
    /// A message has no room for more.
    const MAX_LISTED_PARAMETERS: usize = 12;
    let function = shorten(&signature.result.name);
    let parameters = &signature.parameters;
    if arguments.len() != parameters.len() {
        let names: Vec<_> =
            parameters.iter().take(MAX_LISTED_PARAMETERS).map(|parameter| shorten(&parameter.name)).collect();
        let message = format!(
            "`{function}` takes {}, but this call has {}: `{function}({})`.",
            counted(parameters.len(), "argument"),
            arguments.len(),
            names.join(", "),
        );
        return Some(Problem::new(Code::BadCall, callee, message));
    }
    for (argument, parameter) in arguments.iter().zip(parameters) {
        let Some(label) = argument.label().filter(|label| *label.text() != *parameter.name) else { continue };
        let written = shorten(label.text());
        if parameters.iter().any(|other| *other.name == *label.text()) {
            let message = format!(
                "`{written}:` stands where `{function}` takes `{}`. Arguments come in the order of the parameters.",
                shorten(&parameter.name)
            );
            return Some(Problem::new(Code::BadCall, label.text_range(), message));
        }
        let message = format!("`{function}` has no parameter `{written}`.");
        return Some(Problem::new(Code::BadCall, label.text_range(), message).meaning(Some(&parameter.name)));
    }
    None
}

#[cfg(test)]
mod tests {
    use std::path::Path;
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering};

    use super::*;
    use crate::body::lowered;
    use crate::db::Database;

    #[test]
    fn only_a_query_interns_a_called_name() {
        let interned = Arc::new(AtomicBool::new(false));
        let seen = interned.clone();
        let mut db = Database::observed(move |query| {
            if query == "callee_named" {
                seen.store(true, Ordering::Relaxed);
            }
        });
        let file = db.add_file(Path::new("main.lane"));
        db.set_contents(
            file,
            Ok("package p func f() Float { return 1 } func g() Float { return f() }".into()),
        );

        let call = file.parse(&db).syntax().descendants().find_map(ast::Call::cast).unwrap();
        assert_eq!(&*called_function(&db, file, &call).unwrap().key(&db).name, "f");
        assert!(!interned.load(Ordering::Relaxed));
        lowered(&db, function_named(&db, file, "g".into()).unwrap());
        assert!(interned.load(Ordering::Relaxed));
    }
}
