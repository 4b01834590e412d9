//! What checking a file reports. The terminal and the editor render the same values.

mod chain;
mod code;
mod divisors;
mod phrases;
mod problem;
mod report;
mod text;

use serde::Serialize;

pub use self::code::Code;
pub(crate) use self::problem::{Problem, Unresolved};
pub use self::report::{Checker, check};
use lanekeeper_lattice::Class;

use crate::db::Span;
use crate::items::FunctionKey;
use crate::root::Finding;

/// Ordered from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Accepted,
    Rejected,
    Malformed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    /// It covers the files that this one imports.
    pub verdict: Verdict,
    /// That of `main`, if there is one and it is known.
    pub result_class: Option<Class>,
    /// Errors, then warnings; each in the order of the text.
    pub diagnostics: Vec<Diagnostic>,
    /// How many more there are than the 200 that are reported.
    pub omitted_errors: usize,
    pub omitted_warnings: usize,
    /// How many classes are written in the file.
    pub demands: usize,
    /// How many reductions were healed in `main`, or in all the roots of a library.
    pub healed: usize,
    /// Whether the functions were expanded and checked as roots, which a limit can forbid.
    pub(crate) is_expanded: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub code: Code,
    /// Enough by itself, since some editors hide the chain.
    pub message: String,
    /// It may be in an imported file.
    pub span: Span,
    /// Where to show it in the checked file: `span`, or else the call or the import that leads there.
    pub anchor: Span,
    pub computed: Option<Class>,
    pub demanded: Option<Class>,
    /// From the demand back to the origin, and then why that was not healed.
    pub chain: Vec<Link>,
    /// What to do about it.
    pub help: Option<String>,
    pub(crate) remedy: Remedy,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    pub role: Role,
    pub span: Span,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Step,
    Origin,
    /// The call that led into a function.
    Call,
    /// The call that passed the value in.
    Argument,
    /// The outside reader that kept the origin from healing.
    Escape,
    /// The qualifier or the `order:` that did.
    Barrier,
    OtherOrigin,
    Elided,
    /// An earlier declaration that this one clashes with.
    Declaration,
}

/// What fixes are worked out from, when they are asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Remedy {
    None,
    /// Write this in place of the span.
    Replace(String),
    MarkUnused,
    Blamed {
        root: FunctionKey,
        finding: Finding,
    },
}

impl Diagnostic {
    /// A diagnostic with no chain and no fix.
    pub(crate) fn new(code: Code, span: Span, message: impl Into<String>) -> Self {
        let (computed, demanded, chain, help) = Default::default();
        Self {
            code,
            message: message.into(),
            span,
            anchor: span,
            computed,
            demanded,
            chain,
            help,
            remedy: Remedy::None,
        }
    }

    pub fn severity(&self) -> Severity {
        self.code.severity()
    }

    pub fn origin(&self) -> Option<&Link> {
        self.chain.iter().find(|link| link.role == Role::Origin)
    }
}
