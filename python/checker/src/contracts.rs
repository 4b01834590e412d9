//! The `# lane:` comments, and the logical lines that they belong to.

use std::collections::BTreeMap;

use lanekeeper_analysis::Code;
use lanekeeper_base::spelling::{closest, shorten};
use lanekeeper_base::{TextRange, TextSize};
use ruff_python_ast::token::{Token, TokenKind};
use ruff_text_size::Ranged;

use crate::causes::Causes;
use crate::syntax::parse;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ContractKind {
    Replay,
    ReplaySameCpu,
    Approx,
    Assume,
}

impl ContractKind {
    const ALL: [Self; 4] = [Self::Replay, Self::ReplaySameCpu, Self::Approx, Self::Assume];

    /// What follows `# lane:`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Replay => "replay",
            Self::ReplaySameCpu => "replay same-cpu",
            Self::Approx => "approx",
            Self::Assume => "assume",
        }
    }

    /// The causes that fail it.
    pub fn forbidden(self) -> Causes {
        match self {
            Self::Replay => Causes::RUN | Causes::WORKERS | Causes::CPU,
            Self::ReplaySameCpu => Causes::RUN | Causes::WORKERS,
            Self::Approx | Self::Assume => Causes::NONE,
        }
    }

    pub fn is_demand(self) -> bool {
        !self.forbidden().is_empty()
    }
}

/// A well-formed comment and its statement.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Contract {
    pub kind: ContractKind,
    pub comment: TextRange,
    /// The whole statement, with its decorators and its body if it has them.
    pub statement: TextRange,
    pub is_on_def: bool,
    /// What is assigned, or else the function that is defined or returned from, or else the text of what is called.
    pub name: String,
}

/// A mistake in the text itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Mistake {
    pub(crate) code: Code,
    pub(crate) range: TextRange,
    pub(crate) message: String,
}

pub(crate) fn range_of(node: &impl Ranged) -> TextRange {
    TextRange::new(node.start().to_u32().into(), node.end().to_u32().into())
}

/// Whether the text has a `# lane:` comment, well-formed or not. One that is too large to parse may have.
pub fn has_contracts(text: &str) -> bool {
    may_have_contracts(text)
        && parse(text).map_or(true, |parsed| {
            let mut comments = parsed.tokens().iter().filter(|token| token.kind() == TokenKind::Comment);
            comments.any(|comment| words(&text[comment.range()]).is_some())
        })
}

pub(crate) fn may_have_contracts(text: &str) -> bool {
    text.match_indices("lane:").any(|(at, _)| text[..at].trim_end_matches([' ', '\t']).ends_with('#'))
}

/// What follows `# lane:`. Other tools' comments may share the line, as in `# lane: replay  # noqa`.
fn words(comment: &str) -> Option<&str> {
    let mut parts = comment.split('#').skip(1);
    let first = parts.next()?;
    if let Some(words) = first.trim_start().strip_prefix("lane:") {
        return Some(words);
    }
    // Prose that quotes a contract, and code that is commented out, are not contracts.
    let is_pragma = |part: &str| {
        let word = part.split_whitespace().next().unwrap_or_default();
        word.contains(':') || word == "noqa" || word == "nosec"
    };
    parts.find_map(|part| part.trim_start().strip_prefix("lane:")).filter(|_| is_pragma(first))
}

struct Comment {
    kind: ContractKind,
    range: TextRange,
    /// Where the code of its logical line ends.
    line_end: TextSize,
}

/// Hands each comment to the statement that claims it.
#[derive(Default)]
pub(crate) struct Comments {
    /// The comments by the start of their logical line.
    unclaimed: BTreeMap<TextSize, Comment>,
    contracts: Vec<Contract>,
    mistakes: Vec<Mistake>,
    pub(crate) is_any: bool,
}

const MISPLACED: &str = "This contract belongs to no value. Put it at the end of the first or last line of an \
                         assignment, a `return`, a call or a `def`, or alone above one.";
const REPEATED: &str = "This statement has a contract already. Keep one of them.";

impl Comments {
    pub(crate) fn new(text: &str, tokens: &[Token]) -> Self {
        let mut comments = Self::default();
        if !may_have_contracts(text) {
            return comments;
        }
        let mut line: Option<TextRange> = None;
        let mut waiting = Vec::new();
        for token in tokens {
            let range = range_of(token);
            match token.kind() {
                TokenKind::Comment => waiting.extend(comments.read(&text[range], range)),
                TokenKind::Newline => {
                    if let Some(line) = line.take() {
                        waiting.drain(..).for_each(|(kind, range)| comments.place(text, line, kind, range));
                    }
                }
                TokenKind::NonLogicalNewline | TokenKind::Indent | TokenKind::Dedent | TokenKind::Semi => {}
                _ => line = Some(line.map_or(range, |line| line.cover(range))),
            }
        }
        waiting.into_iter().for_each(|(_, range)| comments.refuse(range, MISPLACED));
        comments
    }

    fn read(&mut self, comment: &str, range: TextRange) -> Option<(ContractKind, TextRange)> {
        let written = words(comment)?.split_whitespace().collect::<Vec<_>>().join(" ");
        self.is_any = true;
        if let Some(kind) = ContractKind::ALL.into_iter().find(|kind| kind.name() == written) {
            return Some((kind, range));
        }
        let advice = match closest(&written, ContractKind::ALL.map(ContractKind::name)) {
            _ if written == "exact" => {
                "Python has no oracle, so `replay` is the strongest demand.".to_owned()
            }
            Some(name) => format!("Did you mean `{name}`?"),
            None => "Write `replay`, `replay same-cpu`, `approx` or `assume`.".to_owned(),
        };
        self.refuse(range, &format!("`# lane: {}` is not a contract. {advice}", shorten(&written)));
        None
    }

    fn place(&mut self, text: &str, line: TextRange, kind: ContractKind, range: TextRange) {
        let is_inside = line.contains(range.start());
        if is_inside && text[TextRange::new(line.start(), range.start())].contains(['\n', '\r']) {
            self.refuse(range, MISPLACED);
        } else if let Some(earlier) = self.unclaimed.get(&line.start()) {
            if earlier.kind != kind {
                self.refuse(range, REPEATED);
            }
        } else {
            self.unclaimed.insert(line.start(), Comment { kind, range, line_end: line.end() });
        }
    }

    fn refuse(&mut self, range: TextRange, message: &str) {
        self.mistakes.push(Mistake { code: Code::BadContract, range, message: message.to_owned() });
    }

    /// The contract of a simple statement, which must be the last on its logical line.
    pub(crate) fn claim(&mut self, statement: TextRange, name: &str) -> Option<ContractKind> {
        let (&start, comment) = self.unclaimed.range(..=statement.start()).next_back()?;
        (comment.line_end == statement.end()).then(|| self.take(start, statement, false, name))?
    }

    /// The contract on the lines of a compound statement that end before `body`.
    pub(crate) fn claim_header(
        &mut self,
        statement: TextRange,
        body: TextSize,
        is_on_def: bool,
        name: &str,
    ) -> Option<ContractKind> {
        let mut lines = self.unclaimed.range(statement.start()..body.max(statement.start()));
        let (&start, _) = lines.find(|(_, comment)| comment.line_end <= body)?;
        self.take(start, statement, is_on_def, name)
    }

    fn take(
        &mut self,
        line: TextSize,
        statement: TextRange,
        is_on_def: bool,
        name: &str,
    ) -> Option<ContractKind> {
        let Comment { kind, range, .. } = self.unclaimed.remove(&line)?;
        self.contracts.push(Contract { kind, comment: range, statement, is_on_def, name: name.to_owned() });
        Some(kind)
    }

    pub(crate) fn finish(mut self) -> (Vec<Contract>, Vec<Mistake>) {
        for comment in std::mem::take(&mut self.unclaimed).into_values() {
            self.refuse(comment.range, MISPLACED);
        }
        self.contracts.sort_by_key(|contract| contract.comment.start());
        (self.contracts, self.mistakes)
    }
}
