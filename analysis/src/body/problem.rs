//! Mistakes found while lowering one function.

use lanekeeper_syntax::TextRange;

use crate::code::Code;
use crate::db::File;

/// A mistake in one function. Its ranges count from the function's start, so moving that leaves it equal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Problem {
    pub(crate) code: Code,
    pub(crate) range: TextRange,
    pub(crate) wording: Wording,
    /// The declaration that it clashes with.
    pub(crate) earlier: Option<TextRange>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Wording {
    Ready {
        message: String,
        /// A word to suggest in place of the range.
        meant: Option<String>,
    },
    /// Finding what was meant is slow, so it waits until the problem is sure to be reported.
    Unresolved(Unresolved),
    /// The range is the string of `t["amount"]`.
    TextIndex,
}

/// What a name that means nothing was expected to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unresolved {
    Value,
    /// A function of this imported file, or with `None`, of the file that holds the call.
    Function(Option<File>),
    /// A constant of this imported file.
    Constant(File),
    Package,
    /// A field of a value that is no record.
    Field,
}

impl Problem {
    pub(crate) fn new(code: Code, range: TextRange, message: impl Into<String>) -> Self {
        Self { code, range, wording: Wording::Ready { message: message.into(), meant: None }, earlier: None }
    }

    pub(crate) fn unresolved(what: Unresolved, range: TextRange) -> Self {
        let code = if what == Unresolved::Field { Code::RecordMismatch } else { Code::UnknownName };
        Self { code, range, wording: Wording::Unresolved(what), earlier: None }
    }

    /// Points also at the declaration that it clashes with.
    pub(crate) fn after(self, earlier: TextRange) -> Self {
        Self { earlier: Some(earlier), ..self }
    }

    /// Suggests a word in place of the range.
    pub(crate) fn meaning(mut self, word: Option<&str>) -> Self {
        if let Wording::Ready { meant, .. } = &mut self.wording {
            *meant = word.map(str::to_owned);
        }
        self
    }
}
