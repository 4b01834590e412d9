//! A top level that only defines things is followed without its definitions.
//!
//! Applying a library's decorators to every function can cost more than all else in a file, and each edit of the top
//! level would do it again. So the first attempt passes over the definitions, which a lookup finds anyway. If the
//! rest then comes near anything that they might have changed, the top level is followed again, whole.

use super::Flow;
use crate::ir::{Definition, ExprKind, Stmt, StmtKind};
use crate::lower::Binding;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Definitions {
    Followed,
    /// None has been passed over yet.
    Optional,
    Skipped,
    /// They were passed over, and may matter. The attempt is void.
    Missed,
}

impl<'db> Flow<'db> {
    /// Runs the statements of a top level, and says whether their end can be reached.
    pub(super) fn top_level(&mut self, body: &'db [Stmt]) -> bool {
        body.iter().all(|statement| {
            if self.definitions != Definitions::Followed && self.can_skip(statement) {
                self.definitions = Definitions::Skipped;
                return true;
            }
            self.block(std::slice::from_ref(statement)) && self.definitions != Definitions::Missed
        })
    }

    /// Notes that the run has come to code or to a value that a definition may have a part in.
    pub(super) fn need_definitions(&mut self) {
        match self.definitions {
            Definitions::Optional => self.definitions = Definitions::Followed,
            Definitions::Skipped => (self.definitions, self.budget) = (Definitions::Missed, 0),
            Definitions::Followed | Definitions::Missed => {}
        }
    }

    /// Applies decorators without voiding the attempt. What they give matters only once it is called.
    pub(super) fn apart_from_definitions<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.definitions, Definitions::Followed);
        let result = work(self);
        self.definitions = outer;
        result
    }

    /// Whether this is the one definition of a name, and can change none of this file's other globals.
    fn can_skip(&mut self, statement: &Stmt) -> bool {
        let StmtKind::Assign { targets, value, .. } = &statement.kind else { return false };
        let ([target], ExprKind::Definition(definition)) = (&targets[..], &value.kind) else { return false };
        let ExprKind::Variable(slot) = target.kind else { return false };
        let (file, name) = (self.root.file, &self.frame().unit.variables[slot as usize].name);
        if !matches!(self.binding(file, name), Some(Binding::Defined(all)) if all.len() == 1) {
            return false;
        }
        let Definition::Function { id, is_decorated: true } = definition else { return true };
        let Some(unit) = self.unit(self.root.sibling(*id)) else { return false };
        unit.decorator_names().all(|name| match self.binding(file, name) {
            Some(Binding::Defined(all)) => all.iter().all(|it| matches!(it, Definition::Import { .. })),
            Some(Binding::Computed | Binding::Shared) => false,
            None => true,
        })
    }
}
