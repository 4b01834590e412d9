//! Every kind of diagnostic, declared once. Its page is its section of `docs/diagnostics.md`.

use serde::Serialize;

const PAGES: &str = include_str!("../../docs/diagnostics.md");

/// What checking says of a whole file. The verdicts are ordered from best to worst.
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

macro_rules! codes {
    ($($code:ident $name:literal $verdict:ident $summary:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Code { $($code,)* }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$code,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$code => $name,)* }
            }

            /// The best verdict that a file with this diagnostic can have.
            pub fn verdict(self) -> Verdict {
                match self { $(Self::$code => Verdict::$verdict,)* }
            }

            pub fn summary(self) -> &'static str {
                match self { $(Self::$code => $summary,)* }
            }
        }
    };
}

codes! {
    ClassViolation "class-violation" Rejected "A value is weaker than its demand",
    UngroundedDemand "ungrounded-demand" Rejected "A demand rests on data that nobody has blessed",
    UnstableDecision "unstable-decision" Accepted "A decision depends on bits that may move",
    LengthMismatch "length-mismatch" Accepted "Lengths cannot agree, or a size is not one",
    TypeMismatch "type-mismatch" Accepted "A `Float` or a `Column` holds something larger",
    KeyMismatch "key-mismatch" Accepted "The groups of different keys are paired by position",
    NotAKey "not-a-key" Accepted "Labels are read from a value that has none",
    UnusedBinding "unused-binding" Accepted "Nothing reads a binding",
    SyntaxError "syntax-error" Malformed "The text breaks the grammar",
    InvalidText "invalid-text" Malformed "The file is empty, or is not UTF-8 text",
    UnknownName "unknown-name" Malformed "A name means nothing here",
    DuplicateName "duplicate-name" Malformed "A name is declared twice",
    BadCall "bad-call" Malformed "A call's arguments do not fit",
    RecordMismatch "record-mismatch" Malformed "A record and its use do not fit",
    BadConstant "bad-constant" Malformed "A constant holds more than it may",
    Recursion "recursion" Malformed "A function calls itself",
    MainParameters "main-parameters" Malformed "`main` has parameters",
    BadBless "bad-bless" Malformed "`@bless` stands where it cannot",
    WeakerReturn "weaker-return" Malformed "A function returns a binding declared weaker than its promise",
    BadImport "bad-import" Malformed "An import cannot be used",
    LimitExceeded "limit-exceeded" Malformed "The program passes a limit",
    CommentAsDivisor "comment-as-divisor" Accepted "A comment reads as Python's floor division",
    UncheckedDemand "unchecked-demand" Accepted "A demand in Python depends on a call that is not known",
    UnstableOrder "unstable-order" Accepted "An arbitrary order in Python reaches a sum, a numbering or an array",
    DataRace "data-race" Accepted "Iterations of a `prange` can write one element",
    BadContract "bad-contract" Malformed "A `# lane:` comment is not a contract",
}

impl Code {
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|code| code.name() == name)
    }

    pub fn severity(self) -> Severity {
        if self.verdict() == Verdict::Accepted { Severity::Warning } else { Severity::Error }
    }

    /// The page that explains it, in Markdown and without its heading.
    pub fn page(self) -> &'static str {
        let is_own = |section: &'static str| {
            section.strip_prefix(self.name()).filter(|rest| rest.starts_with(['\r', '\n']))
        };
        PAGES.split("\n## ").find_map(is_own).unwrap_or_default().trim()
    }
}
