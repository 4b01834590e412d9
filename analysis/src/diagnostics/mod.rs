//! What checking a file reports. The terminal and the editor render the same values.

mod chain;
mod divisors;
mod habits;
mod keys;
mod pending;
mod phrases;
mod problem;
mod report;
mod text;

use lanekeeper_lattice::Class;
use lanekeeper_plan::program::KeyMismatch;
use lanekeeper_syntax::TextRange;
use serde::{Deserialize, Serialize};

pub use self::report::{Checker, check};
pub use self::text::defect_diagnostic;

use crate::code::{Code, Severity, Verdict};
use crate::db::Span;
use crate::names::items::FunctionKey;
use crate::root::summary::Finding;

const MAX_PER_SEVERITY: usize = 200;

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

impl Report {
    /// The report on a file in a language that has no `main` and no healing. It sorts the diagnostics by their
    /// anchors, and caps the list.
    pub fn new(mut diagnostics: Vec<Diagnostic>, demands: usize) -> Self {
        let verdict = diagnostics.iter().map(|found| found.code.verdict()).max().unwrap_or(Verdict::Accepted);
        diagnostics.sort_by_key(|found| found.anchor.range.start());
        let (mut errors, mut warnings): (Vec<_>, Vec<_>) =
            diagnostics.into_iter().partition(|found| found.severity() == Severity::Error);
        let omitted_errors = errors.len().saturating_sub(MAX_PER_SEVERITY);
        let omitted_warnings = warnings.len().saturating_sub(MAX_PER_SEVERITY);
        errors.truncate(MAX_PER_SEVERITY);
        warnings.truncate(MAX_PER_SEVERITY);
        errors.append(&mut warnings);
        Self {
            verdict,
            result_class: None,
            diagnostics: errors,
            omitted_errors,
            omitted_warnings,
            demands,
            healed: 0,
            is_expanded: false,
        }
    }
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
    /// Every cause that reaches a demand or a warning in Python, in order. It is empty in a `.lane` file.
    pub causes: Vec<Cause>,
    /// The chain leads from the demand back to the origin, and then says why that was not healed.
    pub chain: Vec<Link>,
    /// What to do about it.
    pub help: Option<String>,
    pub(crate) remedy: Remedy,
}

/// What makes the bits of a Python value change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    /// They change from one run to the next.
    Run,
    /// They change with the number of threads, ranks or chunks.
    Workers,
    /// They change with the instruction set.
    Cpu,
}

impl Cause {
    pub const ALL: [Self; 3] = [Self::Run, Self::Workers, Self::Cpu];

    pub fn name(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Workers => "workers",
            Self::Cpu => "cpu",
        }
    }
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
    /// An expression that is identical to an earlier one, and so is one value with it.
    SameValue,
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
    /// Write one of these texts in place of this range of the span's file.
    Rewrite {
        range: TextRange,
        texts: Vec<String>,
    },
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
    pub fn new(code: Code, span: Span, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
            span,
            anchor: span,
            computed: None,
            demanded: None,
            causes: Vec::new(),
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
