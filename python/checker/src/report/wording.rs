//! The words of a diagnostic, and its chain.

use lanekeeper_analysis::{Cause, Code, Database, Diagnostic, Link, LinkRole, Span};
use lanekeeper_base::spelling::{counted, shorten};
use lanekeeper_base::{TextRange, TextSize};
use lanekeeper_lattice::Class;

use super::{Blame, contracts, first_line};
use crate::causes::Causes;
use crate::contracts::ContractKind;
use crate::flow::Fault;
use crate::source::span;
use crate::values::{Aspect, MAX_STEPS, Mark, Marks, Step, StepKind};

const MAX_OTHER_ORIGINS: usize = 5;
const MAX_CALLS: usize = 8;

pub(super) fn causes_of(marks: &Marks) -> Vec<Cause> {
    marks.iter().fold(Causes::NONE, |all, mark| all | mark.causes).list()
}

/// How the bits change, as in "from run to run and with the CPU".
fn changes(causes: Causes) -> String {
    let phrase = |cause| match cause {
        Cause::Run => "from run to run",
        Cause::Workers => "with the number of workers",
        Cause::Cpu => "with the CPU",
    };
    let phrases: Vec<_> = causes.list().into_iter().map(phrase).collect();
    match phrases.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => phrases.concat(),
    }
}

/// Where an origin is shown. In a chain of methods over several lines, that is from the method's own name.
fn origin_span(db: &Database, mark: &Mark) -> Span {
    let mut whole = span(db, mark.origin());
    let text = whole.text(db);
    let method = format!(".{}(", mark.source.callee.rsplit('.').next().unwrap_or_default());
    if let Some(at) =
        text.rfind(&method).filter(|at| text[..*at].contains(['\n', '\r']) && !text[..=*at].ends_with("(."))
    {
        let head = &text[..at];
        if head.matches('(').count() == head.matches(')').count() {
            whole.range = TextRange::new(whole.range.start() + TextSize::of(head), whole.range.end());
        }
    }
    first_line(db, whole)
}

/// Why an origin moves, or cannot be seen.
fn reason(mark: &Mark) -> String {
    match mark.source.row {
        Some(row) if row.what.is_empty() => format!("`{}` is known to move", mark.source.callee),
        Some(row) => row.what.clone(),
        None => format!("the checker cannot see {}", mark.source.callee),
    }
}

pub(super) fn origin_link(db: &Database, mark: &Mark, role: LinkRole) -> Link {
    let message = match mark.causes.list() {
        causes if causes.is_empty() => reason(mark),
        causes => {
            format!("{} ({})", reason(mark), causes.iter().map(|it| it.name()).collect::<Vec<_>>().join(", "))
        }
    };
    Link { role, span: origin_span(db, mark), message }
}

fn subject(db: &Database, statement: Span) -> String {
    let enclosing = contracts(db, statement.file)
        .iter()
        .filter(|it| it.kind.is_demand() && it.statement.contains(statement.range.start()));
    let Some(contract) = enclosing.min_by_key(|contract| contract.statement.len()) else {
        return "This value".to_owned();
    };
    let (name, text) = (shorten(&contract.name), statement.text(db));
    if contract.is_on_def || text.starts_with("return") {
        format!("The result of `{name}`")
    } else if text.strip_prefix(contract.name.as_str()).is_some_and(|rest| rest.starts_with('(')) {
        format!("What is passed to `{name}`")
    } else if ["if", "while", "with", "assert"].contains(&&*name) || name.contains('\n') {
        "This value".to_owned()
    } else {
        format!("`{name}`")
    }
}

pub(super) fn diagnostic(db: &Database, blame: &Blame) -> Diagnostic {
    let mark = &blame.blamed[0];
    let origin = origin_span(db, mark);
    let (line, why) = (origin.line_seen_from(db, blame.span.file), reason(mark));
    let code = shorten(origin.text(db));
    let cause = format!("it depends on `{code}` at {line}, where {why}");
    let order = format!("It arises in `{code}` at {line}, where {why}");
    let all_causes = blame.blamed.iter().fold(Causes::NONE, |all, mark| all | mark.causes);
    let mut message = match blame.finding.fault {
        Fault::Demand(demand) if blame.code == Code::UncheckedDemand => format!(
            "{} demands {} and has no known cause, but at {line} it depends on {}.",
            subject(db, blame.span),
            demand.name(),
            mark.source.callee,
        ),
        Fault::Demand(demand) => {
            let what = if mark.aspect == Aspect::Order { "its order" } else { "it" };
            format!("{} demands {}, but {what} can change {}: {cause}.", subject(db, blame.span), demand.name(), changes(all_causes))
        }
        Fault::OrderInSum => format!("An arbitrary order reaches this floating-point sum, so its last bits can change from run to run. {order}."),
        Fault::OrderInNumbering => format!("An arbitrary order reaches this numbering, so an item's number can change from run to run. {order}."),
        Fault::OrderInRows => format!("An arbitrary order reaches the rows of this array, so they can change places from run to run. {order}."),
        Fault::Race => "Iterations of a `prange` can write one element here: no subscript is the parallel loop's variable itself.".to_owned(),
        Fault::Decision => format!("This decision can come out differently {}: {cause}.", changes(all_causes.without(Causes::CPU))),
    };
    let is_fma_alone =
        |mark: &Mark| mark.causes == Causes::CPU && mark.source.row.is_some_and(|row| row.only_without_fma);
    if blame.finding.fault == Fault::Demand(ContractKind::Replay) && blame.blamed.iter().all(is_fma_alone) {
        message += " Only CPUs without FMA are known to differ, and `# lane: replay same-cpu` allows that.";
    }

    let mut diagnostic = Diagnostic::new(blame.code, blame.span, message);
    diagnostic.anchor = blame.anchor;
    diagnostic.causes = causes_of(&blame.finding.marks);
    diagnostic.computed = (!diagnostic.causes.is_empty()).then_some(Class::Approx);
    diagnostic.demanded = matches!(blame.finding.fault, Fault::Demand(_)).then_some(Class::Replay);
    diagnostic.chain = chain(db, blame);
    diagnostic.help = Some(help(blame.code, mark));
    diagnostic
}

fn help(code: Code, mark: &Mark) -> String {
    let remedy = mark.source.row.map_or("", |row| &row.remedy);
    let otherwise = match code {
        Code::UncheckedDemand => {
            "Run `lane verify` to test it. If you know that the value holds, write `# lane: assume` on that line."
        }
        Code::ClassViolation if remedy.is_empty() => {
            "No remedy is known. `lane verify` shows whether it moves on this machine."
        }
        Code::ClassViolation => "",
        _ => "If it may move, write `# lane: approx`.",
    };
    format!("{remedy} {otherwise}").trim().to_owned()
}

fn chain(db: &Database, blame: &Blame) -> Vec<Link> {
    let mark = &blame.blamed[0];
    let origin = origin_link(db, mark, LinkRole::Origin);
    let place = |span: Span| (span.file, span.start(db).line);
    let mut links: Vec<Link> = Vec::new();
    let calls = blame.finding.calls.iter().rev().take(MAX_CALLS);
    links.extend(calls.map(|call| Link {
        role: LinkRole::Call,
        span: first_line(db, span(db, *call)),
        message: "reached through this call".to_owned(),
    }));
    if mark.distance > MAX_STEPS {
        let message = format!("{} left out", counted(mark.distance - MAX_STEPS, "later step"));
        links.push(Link { role: LinkRole::Elided, span: blame.span, message });
    }
    for step in std::iter::successors(mark.trail.as_deref(), |step| step.earlier.as_deref()) {
        let link = step_link(db, step);
        // One link for a line is enough, and the two ends have theirs.
        let is_shown = [blame.span, origin.span]
            .into_iter()
            .chain(links.iter().map(|it| it.span))
            .any(|it| place(it) == place(link.span));
        if !is_shown {
            links.push(link);
        }
    }
    if let Some(walked) = mark
        .source
        .walked
        .map(|site| first_line(db, span(db, site)))
        .filter(|it| place(*it) != place(origin.span))
    {
        links.retain(|link| place(link.span) != place(walked));
        let message = if mark.source.in_numba { "in this parallel loop" } else { "the set is walked here" };
        links.push(Link { role: LinkRole::Step, span: walked, message: message.to_owned() });
    }
    links.push(origin);
    let others = blame.blamed.iter().filter(|other| other.origin() != mark.origin()).take(MAX_OTHER_ORIGINS);
    links.extend(others.map(|other| origin_link(db, other, LinkRole::OtherOrigin)));
    links
}

fn step_link(db: &Database, step: &Step) -> Link {
    let (role, message) = match step.kind {
        StepKind::Assigned => (LinkRole::Step, "assigned here"),
        StepKind::Stored => (LinkRole::Step, "stored here"),
        StepKind::Passed => (LinkRole::Argument, "passed in here"),
        StepKind::Returned => (LinkRole::Call, "returned by this call"),
        StepKind::Tested => (LinkRole::Step, "this test decides what is assigned"),
        StepKind::Summed => (LinkRole::Step, "the rounding of this sum follows the order of its terms"),
        StepKind::Positioned => (LinkRole::Step, "a position is taken here"),
    };
    Link { role, span: first_line(db, span(db, step.site)), message: message.to_owned() }
}
