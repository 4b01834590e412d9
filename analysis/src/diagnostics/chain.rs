//! Words a failure: the path back to its origin, the calls it crosses, and why healing did not help.

use std::cell::OnceCell;

use lanekeeper_base::spelling::{counted, shorten};
use lanekeeper_lattice::check::blame::{Fault, Observer, Tracer, Trail};
use lanekeeper_lattice::graph::Site;
use lanekeeper_lattice::operation::Op;
use lanekeeper_lattice::{Class, Family, Kernel, NodeId};
use lanekeeper_syntax::ast::{self, AstNode};

use super::{Code, Diagnostic, Link, Remedy, Role};
use crate::db::{Database, File, Span};
use crate::items::Function;
use crate::positions::{Positioned, enclosing};
use crate::root::{Finding, FindingKind, graph};

const MAX_STEPS: usize = 64;
/// Between two steps, in each direction.
const MAX_CROSSINGS: usize = 8;
const MAX_OTHER_ORIGINS: usize = 5;

/// Words the findings of one root, for a reader of `file`.
pub(crate) struct Blamer<'db> {
    db: &'db Database,
    file: File,
    root: Positioned,
    tracer: OnceCell<Tracer>,
    /// Where the root's result is written. Finding it passes every statement.
    result: OnceCell<Option<Span>>,
}

impl<'db> Blamer<'db> {
    pub(super) fn new(db: &'db Database, file: File, root: Function<'db>) -> Self {
        Self {
            db,
            file,
            root: Positioned::new(db, graph(db, root)),
            tracer: OnceCell::new(),
            result: OnceCell::new(),
        }
    }

    fn tracer(&self) -> &Tracer {
        self.tracer.get_or_init(|| Tracer::new(&self.root.entry.checked))
    }

    fn result(&self) -> Option<Span> {
        *self.result.get_or_init(|| {
            let key = &self.root.graph.keys[0];
            let function = key.function(self.db)?;
            let range = function.syntax(self.db).body()?.result()?.value()?.range();
            Some(Span { file: key.file, range: range + function.range(self.db).start() })
        })
    }

    fn link(&self, role: Role, site: Site, message: impl Into<String>) -> Link {
        Link { role, span: self.root.span(site), message: message.into() }
    }

    /// `message` is given for a finding that has no origin.
    pub(super) fn diagnostic(&self, code: Code, finding: &Finding, message: Option<&str>) -> Diagnostic {
        let checked = &*self.root.entry.checked;
        let mut diagnostic = Diagnostic::new(code, self.root.span(finding.site), message.unwrap_or_default());
        let mut in_file = checked
            .graph.call_path(finding.site)
            .map(|site| self.root.span(site))
            .filter(|span| span.file == self.file);
        diagnostic.anchor = in_file.next().unwrap_or(diagnostic.span);
        self.cross(Site::default(), finding.site, &mut diagnostic.chain);
        let Some((start, fault)) = finding.fault(checked) else { return diagnostic };

        let (path, trail) = self.tracer().trace(checked, start, fault);
        let origin = *path.last().expect("a value with a fault has an origin");
        let location = self.root.entry.location_of(origin);
        // The message shows in two files if the demand is in an import, so then it always names the file.
        let line = match diagnostic.span.file == diagnostic.anchor.file {
            true => self.root.span(checked[origin].site).line_seen_from(self.db, diagnostic.anchor.file),
            false => format!("line {} of {}", location.start().line, location.file_name()),
        };
        let cause = format!("it depends on {} ({line})", self.root.entry.describe_origin(origin));
        diagnostic.computed = checked.class(start);
        diagnostic.message = match finding.kind {
            FindingKind::Unstable(decision) => {
                format!("This {} may come out differently on another schedule: {cause}.", super::phrases::decision_noun(decision.kind))
            }
            _ => {
                let demanded = *diagnostic.demanded.insert(checked.demanded(start));
                let found = if fault == Fault::Ungrounded {
                    "ungrounded"
                } else {
                    diagnostic.computed.map_or("unknown", Class::name)
                };
                format!(
                    "{} demands {demanded}, but is {found}: {cause}.",
                    capitalised(&self.root.entry.subject(start))
                )
            }
        };
        self.walk(finding.site, &path, &mut diagnostic.chain);
        if let Fault::WeakerThan(demanded) = fault {
            diagnostic.chain.extend(self.obstacle(&path, &trail, demanded));
        }
        let is_other = |other: &&NodeId| {
            self.root.graph.place(checked[**other].site) != self.root.graph.place(checked[origin].site)
        };
        for &other in trail.origins.iter().filter(is_other).take(MAX_OTHER_ORIGINS) {
            let message = format!("it also depends on {}", self.root.entry.describe_origin(other));
            diagnostic.chain.push(self.link(Role::OtherOrigin, checked[other].site, message));
        }
        diagnostic.help =
            Some(help(checked[origin].op, fault, &self.root.entry.quoted(checked[origin].site)));
        diagnostic.remedy =
            Remedy::Blamed { root: self.root.graph.keys[0].clone(), finding: finding.clone() };
        diagnostic
    }

    /// Adds the steps and the origin of `path`, starting from `from`.
    fn walk(&self, mut from: Site, path: &[NodeId], chain: &mut Vec<Link>) {
        let checked = &*self.root.entry.checked;
        let nodes: Vec<_> =
            path.iter().copied().filter(|&node| checked[node].op.demand().is_none()).collect();
        let steps = nodes.len() - 1;
        let elided = if steps > MAX_STEPS { MAX_STEPS / 2..steps - MAX_STEPS / 2 } else { 0..0 };
        for (index, &node) in nodes.iter().enumerate() {
            let site = checked[node].site;
            if !elided.contains(&index) {
                self.cross(from, site, chain);
                chain.push(if index < steps { self.step(node, nodes[index + 1]) } else { self.origin(node) });
            } else if index == elided.start {
                chain.push(self.link(
                    Role::Elided,
                    site,
                    format!("and through {} more", counted(elided.len(), "step")),
                ));
            }
            from = site;
        }
    }

    /// Adds the calls that lie between two sites.
    fn cross(&self, from: Site, to: Site, chain: &mut Vec<Link>) {
        let checked = &*self.root.entry.checked;
        let frame = |site: Site| checked.graph.frames[site.frame as usize];
        let (mut left, mut entered) = (Vec::new(), Vec::new());
        let (mut from, mut to) = (from, to);
        while from.frame != to.frame {
            let (site, calls) = if frame(from).depth > frame(to).depth {
                (&mut from, &mut left)
            } else {
                (&mut to, &mut entered)
            };
            *site = frame(*site).called_at.expect("only the root has no caller");
            calls.push(*site);
        }
        for &call in left.iter().take(MAX_CROSSINGS) {
            chain.push(self.link(
                Role::Argument,
                call,
                format!("passed in by this call of {}", self.root.entry.quoted(call)),
            ));
        }
        for &call in entered.iter().rev().take(MAX_CROSSINGS) {
            chain.push(self.link(
                Role::Call,
                call,
                format!("inside this call of {}", self.root.entry.quoted(call)),
            ));
        }
    }

    fn step(&self, node: NodeId, next: NodeId) -> Link {
        let checked = &*self.root.entry.checked;
        let site = checked[node].site;
        let is_next = |input: &NodeId| checked.graph.under_demands(*input) == next;
        let what = match (checked[node].op, checked.graph.inputs(node).iter().position(is_next)) {
            (Op::Recurrence(_), Some(0)) => "the seed of the loop".to_owned(),
            (Op::Recurrence(_), Some(2)) => "the `until:` of the loop".to_owned(),
            (Op::Recurrence(_), _) => "the carry of the loop".to_owned(),
            _ => self.root.entry.quoted(site),
        };
        self.link(Role::Step, site, format!("through {what} in {}", self.root.entry.holder(site)))
    }

    fn origin(&self, origin: NodeId) -> Link {
        let site = self.root.entry.checked[origin].site;
        let word = self.root.entry.quoted(site);
        let message = match self.root.entry.checked[origin].op {
            Op::Reduce { kernel, .. } if kernel.class() == Class::Approx => {
                format!("this {word} is free ({}): its grouping follows the schedule", kernel.name())
            }
            Op::Reduce { kernel, .. } => format!(
                "this {word} is only replay ({}): it does not add in the oracle's order",
                kernel.name()
            ),
            Op::Opaque => format!("{word} is declared `ungrounded`, and this call is not blessed"),
            _ => format!("this {word} is not blessed, so its data may change from run to run"),
        };
        self.link(Role::Origin, site, message)
    }

    /// Why the demand at the start of `path` did not heal the origin at its end.
    fn obstacle(&self, path: &[NodeId], trail: &Trail, demanded: Class) -> Option<Link> {
        let (checked, origin) = (&*self.root.entry.checked, *path.last()?);
        let (site, Op::Reduce { kernel, healable }) = (checked[origin].site, checked[origin].op) else {
            return None;
        };
        if !healable {
            let span = self.root.span(site);
            let order = enclosing::<ast::Call>(self.db, span).and_then(|call| call.labelled_arg("order"));
            let span = order.map_or(span, |order| Span { range: order.range(), ..span });
            return Some(Link {
                role: Role::Barrier,
                span,
                message: "not healed: this `order:` fixes the kernel".to_owned(),
            });
        }
        if kernel == Kernel::ScanReplay {
            return Some(self.link(
                Role::Barrier,
                site,
                "not healed: only `order: oracle` makes a scan exact",
            ));
        }
        if let Some(barrier) = Tracer::barrier(checked, path) {
            let (subject, class) = (self.root.entry.subject(barrier), checked.demanded(barrier));
            let message = format!(
                "not healed: {subject} is declared {class}, and a demand for {demanded} does not reach past that"
            );
            return Some(self.link(Role::Barrier, checked[barrier].site, message));
        }
        let reason = "and would see its bits change";
        Some(match self.tracer().observer(checked, path[0], trail)? {
            Observer::Node(reader) => {
                let site = checked[reader].site;
                self.link(
                    Role::Escape,
                    site,
                    format!(
                        "not healed: {} also reads it, outside the demand, {reason}",
                        self.root.entry.holder(site)
                    ),
                )
            }
            Observer::Result => {
                let key = &self.root.graph.keys[0];
                let message = format!(
                    "not healed: the result of `{}` also holds it, outside the demand, {reason}",
                    shorten(&key.name)
                );
                Link { role: Role::Escape, span: self.result()?, message }
            }
        })
    }
}

fn help(origin: Op, fault: Fault, word: &str) -> String {
    let Some(family) = origin.kernel().map(Kernel::family) else {
        let checksum = if origin.is_source() { " `lane bless` also records its checksum." } else { "" };
        return format!(
            "Write `@bless` before the binding of {word}, to vouch that its data stays the same.{checksum}"
        );
    };
    let class = fault.needed_class();
    let other = match (class, family, word) {
        (Class::Exact, Family::Fold, "`sum`") => " It is then serial; `fsum` is exact and stays parallel.",
        (Class::Exact, Family::Keyed, _) => " It is then serial; `fsum_by` is exact and stays parallel.",
        (Class::Exact, ..) => " It is then serial.",
        _ if fault == Fault::Unstable => " Or declare the value `approx`, if that is acceptable.",
        _ => "",
    };
    format!("Give the {word} `order: {}`, as `lane fix` does.{other}", family.order_for(class))
}

fn capitalised(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(characters).collect()
}
