//! What checking a file reports. The terminal and the editor render the same values.

mod chain;
mod divisors;
mod keys;
mod pending;
mod phrases;
mod problem;
mod report;
mod text;

use lanekeeper_lattice::Class;
use lanekeeper_plan::program::KeyMismatch;
use serde::Serialize;

pub use self::report::{Checker, check};

use crate::code::{Code, Severity, Verdict};
use crate::db::Span;
use crate::names::items::FunctionKey;
use crate::root::summary::Finding;

/// What checking one file found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    /// The verdict covers the files that this one imports.
    pub verdict: Verdict,
    /// The class of the result of `main`, if there is one and it is known.
    pub result_class: Option<Class>,
    /// The errors come first and then the warnings, each in the order of the text.
    pub diagnostics: Vec<Diagnostic>,
    /// How many errors there are beyond the 200 that are reported.
    pub omitted_errors: usize,
    /// How many warnings there are beyond the 200 that are reported.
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
    /// The message is enough by itself, since some editors hide the chain.
    pub message: String,
    /// Where the mistake is written, which may be in an imported file.
    pub span: Span,
    /// Where to show it in the checked file: `span`, or else the call or the import that leads there.
    pub anchor: Span,
    /// The class that the value has, for a failing demand or an unstable decision.
    pub computed: Option<Class>,
    pub demanded: Option<Class>,
    /// The chain leads from the demand back to the origin, and then says why that was not healed.
    pub chain: Vec<Link>,
    /// What to do about it.
    pub help: Option<String>,
    pub(crate) remedy: Remedy,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    pub role: LinkRole,
    pub span: Span,
    pub message: String,
}

/// What a link is to its chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum LinkRole {
    /// An operation on the way from the demand to the origin.
    Step,
    Origin,
    /// The call that led into a function.
    Call,
    /// The call that passed the value in.
    Argument,
    /// The outside reader that kept the origin from healing.
    Escape,
    /// The qualifier or the `order:` that kept the origin from healing.
    Barrier,
    OtherOrigin,
    /// It stands for the middle steps of a chain that is too long to show.
    Elided,
    /// An earlier declaration that this one clashes with, or a key that meets another.
    Declaration,
}

/// What fixes are worked out from, when they are asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Remedy {
    None,
    /// Write this in place of the span.
    Replace(String),
    /// Put `_` before the name.
    MarkUnused,
    /// Write a `lookup` where the groups of two keys meet in this root.
    Lookup {
        root: FunctionKey,
        mismatch: KeyMismatch,
    },
    /// Look for the finding's origin in this root, and mend that or the demand.
    Blamed {
        root: FunctionKey,
        finding: Finding,
    },
}

impl Diagnostic {
    /// A diagnostic with no chain and no fix.
    pub(crate) fn new(code: Code, span: Span, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
            span,
            anchor: span,
            computed: None,
            demanded: None,
            chain: Vec::new(),
            help: None,
            remedy: Remedy::None,
        }
    }

    pub fn severity(&self) -> Severity {
        self.code.severity()
    }

    pub fn origin(&self) -> Option<&Link> {
        self.chain.iter().find(|link| link.role == LinkRole::Origin)
    }
}
