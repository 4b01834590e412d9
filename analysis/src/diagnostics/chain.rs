//! Words a failure: the path back to its origin, the calls it crosses, and why healing did not help.

use std::cell::OnceCell;

use lanekeeper_base::spelling::{counted, shorten};
use lanekeeper_lattice::body::Instruction;
use lanekeeper_lattice::check::blame::{Fault, Observer, Tracer, Trail};
use lanekeeper_lattice::graph::Site;
use lanekeeper_lattice::operation::{self, LabelOp, Op};
use lanekeeper_lattice::{Class, Kernel, NodeId};
use lanekeeper_syntax::ast::{self, AstNode};
use rustc_hash::FxHashSet;

use super::keys::KeyWording;
use super::{Diagnostic, Link, LinkRole, Remedy, phrases};
use crate::catalogue::{Builtin, ORDER_LABEL, builtins_named, is_serial_at, matrix_product, pinning_order};
use crate::code::Code;
use crate::db::{Database, File, Span};
use crate::names::items::{Function, function_named};
use crate::root::graph;
use crate::root::positions::{Positioned, enclosing};
use crate::root::summary::{Finding, FindingKind};

const MAX_STEPS: usize = 64;
/// The most calls that a chain shows between two steps, in each direction.
const MAX_CROSSINGS: usize = 8;
const MAX_OTHER_ORIGINS: usize = 5;

/// Words the findings of one root, for a reader of `file`.
pub(super) struct Blamer<'db> {
    db: &'db Database,
    file: File,
    root: Positioned,
    tracer: OnceCell<Tracer>,
    keys: KeyWording,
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
            keys: KeyWording::default(),
            result: OnceCell::new(),
        }
    }

    fn tracer(&self) -> &Tracer {
        self.tracer.get_or_init(|| Tracer::new(self.root.checked()))
    }

    fn result(&self) -> Option<Span> {
        *self.result.get_or_init(|| {
            let key = self.root.graph.root();
            let function = key.function(self.db)?;
            let range = function.syntax(self.db).body()?.result()?.value()?.range();
            Some(Span { file: key.file, range: range + function.range(self.db).start() })
        })
    }

    fn link(&self, role: LinkRole, site: Site, message: impl Into<String>) -> Link {
        Link { role, span: self.root.span(site), message: message.into() }
    }

    pub(super) fn diagnostic(&self, code: Code, finding: &Finding) -> Diagnostic {
        let checked = self.root.checked();
        let message = phrases::without_chain(&finding.kind).unwrap_or_default();
        let mut diagnostic = Diagnostic::new(code, self.root.span(finding.site), message);
        let mut call_spans = checked.graph.call_path(finding.site).map(|site| self.root.span(site));
        diagnostic.anchor = call_spans.find(|span| span.file == self.file).unwrap_or(diagnostic.span);
        self.add_calls(Site::default(), finding.site, &mut diagnostic.chain);
        match finding.kind {
            FindingKind::KeyMismatch(fault) => {
                self.keys.mismatch(self.db, &self.root, fault, &mut diagnostic)
            }
            FindingKind::NotAKey(fault) => self.keys.not_a_key(&self.root, fault, &mut diagnostic),
            _ => {}
        }
        let Some((start, fault)) = finding.fault(checked) else { return diagnostic };

        let (path, trail) = self.tracer().trace(checked, start, fault);
        let origin = *path.last().expect("a value with a fault has an origin");
        let cause = self.cause(origin, &diagnostic);
        diagnostic.computed = checked.class(start);
        if let FindingKind::Unstable(decision) = finding.kind {
            let noun = phrases::decision_noun(decision.kind);
            diagnostic.message =
                format!("This {noun} may come out differently on another schedule: {cause}.");
        } else {
            let subject = capitalised(&self.root.entry.subject(start));
            let demanded = checked.demanded(start);
            let found = if fault == Fault::Ungrounded {
                "ungrounded"
            } else {
                diagnostic.computed.map_or("unknown", Class::name)
            };
            diagnostic.message = format!("{subject} demands {demanded}, but is {found}: {cause}.");
            diagnostic.demanded = Some(demanded);
        }

        self.add_steps(finding.site, &path, &mut diagnostic.chain);
        if let Fault::WeakerThan(demanded) = fault
            && let Some(obstacle) = self.obstacle(&path, &trail, demanded)
        {
            diagnostic.chain.push(obstacle);
        }
        self.add_other_origins(origin, &trail, &mut diagnostic.chain);
        diagnostic.help = Some(self.help(origin, fault));
        diagnostic.remedy = Remedy::Blamed { root: self.root.graph.root().clone(), finding: finding.clone() };
        diagnostic
    }

    /// The end of the diagnostic's message, which names the origin and its line.
    fn cause(&self, origin: NodeId, diagnostic: &Diagnostic) -> String {
        // The message shows in two files if the demand is in an import, so then it always names the file.
        let line = if diagnostic.span.file == diagnostic.anchor.file {
            self.root.span_of(origin).line_seen_from(self.db, diagnostic.anchor.file)
        } else {
            let location = self.root.entry.location_of(origin);
            format!("line {} of {}", location.start().line, location.file_name())
        };
        format!("it depends on {} ({line})", self.root.entry.describe_origin(origin))
    }

    fn add_other_origins(&self, origin: NodeId, trail: &Trail, chain: &mut Vec<Link>) {
        let checked = self.root.checked();
        let written_at = |node: NodeId| self.root.graph.written_at(checked[node].site);
        // The fields of a table are written in one place, which is named once.
        let mut tables = FxHashSet::default();
        let mut is_new_table =
            |node| checked.graph.table_of(node).is_none() || tables.insert(written_at(node));
        let others = trail
            .origins
            .iter()
            .filter(|&&other| written_at(other) != written_at(origin) && is_new_table(other));
        for &other in others.take(MAX_OTHER_ORIGINS) {
            let message = format!("it also depends on {}", self.root.entry.describe_origin(other));
            chain.push(self.link(LinkRole::OtherOrigin, checked[other].site, message));
        }
    }

    /// What to write at the origin to mend the fault.
    fn help(&self, origin: NodeId, fault: Fault) -> String {
        let node = self.root.checked()[origin];
        let word = self.root.entry.quoted(node.site);
        let graph = &self.root.checked().graph;
        if graph
            .table_of(origin)
            .is_some_and(|table| table.field_nodes().any(|field| !graph.needs_blessing(field)))
        {
            return format!(
                "Another field of this {word} has its own `@bless`. Bless each field so, or the {word} alone."
            );
        }
        if node.op.kernel().is_none() {
            let checksum = if node.op.is_source() { " `lane bless` also records its checksum." } else { "" };
            return format!(
                "Write `@bless` before the binding of {word}, to vouch that its data stays the same.{checksum}"
            );
        }
        let class = fault.needed_class();
        let (order, _) = pinning_order(node.op, class);
        let span = self.root.span_of(origin);
        let name = span.text(self.db);
        let mut help = if builtins_named(name).next().is_some() {
            format!("Give the {word} `order: {order}`, as `lane fix` does.")
        } else {
            let product = matrix_product().name;
            let call = format!("Write the {word} as `{product}(a, b, order: {order})`");
            match function_named(self.db, span.file, product.into()) {
                Some(_) => format!("{call}, and rename the function `{product}`, which hides that builtin."),
                None => format!("{call}, as `lane fix` does."),
            }
        };
        if is_serial_at(node.op, class) {
            match builtins_named(name).find_map(Builtin::rounded_once) {
                Some(rounded) => {
                    help += &format!(" It is then serial; `{}` is exact and stays parallel.", rounded.name)
                }
                None => help += " It is then serial.",
            }
        } else if fault == Fault::Unstable {
            help += " Or declare the value `approx`, if that is acceptable.";
        }
        help
    }

    /// Adds the steps and the origin of `path`, starting from `from`.
    fn add_steps(&self, mut from: Site, path: &[NodeId], chain: &mut Vec<Link>) {
        let checked = self.root.checked();
        let is_step = |&node: &NodeId| checked[node].op.demand().is_none() && !self.is_implicit_key(node);
        let nodes: Vec<_> = path.iter().copied().filter(is_step).collect();
        // Of the nodes that one call expands to, the last speaks for all.
        let is_shown = |&at: &usize| nodes.get(at + 1).is_none_or(|&next| !self.is_one_step(nodes[at], next));
        // A decision with `axis: 1` reads its operand through a transpose of its own, which is no step.
        let starts_inside_call = nodes.len() > 1
            && checked[nodes[0]].site == from
            && matches!(checked.graph.instruction(from), Instruction::Columnwise(_));
        let shown: Vec<usize> = (usize::from(starts_inside_call)..nodes.len()).filter(is_shown).collect();
        let steps = shown.len() - 1;
        let elided = if steps > MAX_STEPS { MAX_STEPS / 2..steps - MAX_STEPS / 2 } else { 0..0 };
        for (index, &at) in shown.iter().enumerate() {
            let node = nodes[at];
            let site = checked[node].site;
            if !elided.contains(&index) {
                self.add_calls(from, site, chain);
                chain.push(if index < steps { self.step(node, nodes[at + 1]) } else { self.origin(node) });
            } else if index == elided.start {
                chain.push(self.link(
                    LinkRole::Elided,
                    site,
                    format!("and through {} more", counted(elided.len(), "step")),
                ));
            }
            from = site;
        }
    }

    /// Whether a node is a key that nobody wrote. It sits at its first reader, which need not be on the path.
    fn is_implicit_key(&self, node: NodeId) -> bool {
        let graph = &self.root.checked().graph;
        graph[node].op == Op::Labels(LabelOp::Key)
            && !matches!(graph.instruction(graph[node].site), Instruction::Key(_))
    }

    /// Whether two neighbours on a path are parts of one expansion, which the user wrote as one thing.
    fn is_one_step(&self, node: NodeId, next: NodeId) -> bool {
        let graph = &self.root.checked().graph;
        let site = graph[node].site;
        match graph.instruction(site) {
            Instruction::Columnwise(call) if call.is_plain_formula() => false,
            Instruction::Columnwise(_)
            | Instruction::Beside(_)
            | Instruction::Key(_)
            | Instruction::CompareText { .. }
            | Instruction::Lookup { .. }
            | Instruction::AccumulateStart { .. } => graph[next].site == site,
            // A history reads nothing but its own recurrence.
            Instruction::AccumulateEnd => true,
            _ => false,
        }
    }

    /// Adds the calls that lie between two sites.
    fn add_calls(&self, mut from: Site, mut to: Site, chain: &mut Vec<Link>) {
        let checked = self.root.checked();
        let frame = |site: Site| checked.graph.frames[site.frame as usize];
        // Both sites climb their calls, the deeper one first, until they are in one frame.
        let mut left = Vec::new();
        let mut entered = Vec::new();
        while from.frame != to.frame {
            if frame(from).depth > frame(to).depth {
                from = frame(from).called_at.expect("only the root has no caller");
                left.push(from);
            } else {
                to = frame(to).called_at.expect("only the root has no caller");
                entered.push(to);
            }
        }
        for &call in left.iter().take(MAX_CROSSINGS) {
            chain.push(self.link(
                LinkRole::Argument,
                call,
                format!("passed in by this call of {}", self.root.entry.quoted(call)),
            ));
        }
        for &call in entered.iter().rev().take(MAX_CROSSINGS) {
            chain.push(self.link(
                LinkRole::Call,
                call,
                format!("inside this call of {}", self.root.entry.quoted(call)),
            ));
        }
    }

    /// The link for `node`, from which the path goes on to `next`.
    fn step(&self, node: NodeId, next: NodeId) -> Link {
        let graph = &self.root.checked().graph;
        let site = graph[node].site;
        let is_next = |input: NodeId| graph.under_demands(input) == next;
        let what = match graph.carried_edges(node) {
            None if graph[node].op == Op::Gather
                && matches!(graph.instruction(site), Instruction::AccumulateStart { .. }) =>
            {
                "the row of the loop".to_owned()
            }
            None => self.root.entry.quoted(site),
            Some(_) if is_next(graph[node].operand(operation::Role::Seed)) => {
                "the seed of the loop".to_owned()
            }
            Some(_) if graph[node].optional_operand(operation::Role::Times).is_some_and(is_next) => {
                "the length of the loop".to_owned()
            }
            Some(carried) if !is_next(carried.step) && carried.test.is_some_and(is_next) => {
                "the `until:` of the loop".to_owned()
            }
            Some(_) => "the carry of the loop".to_owned(),
        };
        self.link(LinkRole::Step, site, format!("through {what} in {}", self.root.entry.holder(site)))
    }

    fn origin(&self, origin: NodeId) -> Link {
        let node = self.root.checked()[origin];
        let word = self.root.entry.quoted(node.site);
        let message = match node.op.kernel() {
            Some(kernel) if kernel.class() == Class::Approx => {
                format!("this {word} is free ({}): its grouping follows the schedule", kernel.name())
            }
            Some(kernel) => format!(
                "this {word} is only replay ({}): it does not add in the oracle's order",
                kernel.name()
            ),
            None if node.op.is_source() => {
                format!("this {word} is not blessed, so its data may change from run to run")
            }
            None => format!("{word} is declared `ungrounded`, and this call is not blessed"),
        };
        self.link(LinkRole::Origin, node.site, message)
    }

    /// Why the demand at the start of `path` did not heal the origin at its end.
    fn obstacle(&self, path: &[NodeId], trail: &Trail, demanded: Class) -> Option<Link> {
        let checked = self.root.checked();
        let origin = *path.last()?;
        let site = checked[origin].site;
        let kernel = checked[origin].op.kernel()?;
        if !checked[origin].op.is_healable() {
            let span = self.root.span(site);
            let order = enclosing::<ast::Call>(self.db, span).and_then(|call| call.labelled_arg(ORDER_LABEL));
            let span = order.map_or(span, |order| Span { range: order.range(), ..span });
            return Some(Link {
                role: LinkRole::Barrier,
                span,
                message: "not healed: this `order:` fixes the kernel".to_owned(),
            });
        }
        if kernel == Kernel::ScanReplay {
            return Some(self.link(
                LinkRole::Barrier,
                site,
                "not healed: only `order: oracle` makes a scan exact",
            ));
        }
        if let Some(barrier) = Tracer::barrier(checked, path) {
            let subject = self.root.entry.subject(barrier);
            let class = checked.demanded(barrier);
            let message = format!(
                "not healed: {subject} is declared {class}, and a demand for {demanded} does not reach past that"
            );
            return Some(self.link(LinkRole::Barrier, checked[barrier].site, message));
        }
        let reason = "and would see its bits change";
        Some(match self.tracer().observer(checked, path[0], trail)? {
            Observer::Node(reader) => {
                let site = checked[reader].site;
                self.link(
                    LinkRole::Escape,
                    site,
                    format!(
                        "not healed: {} also reads it, outside the demand, {reason}",
                        self.root.entry.holder(site)
                    ),
                )
            }
            Observer::Result => {
                let key = self.root.graph.root();
                let message = format!(
                    "not healed: the result of `{}` also holds it, outside the demand, {reason}",
                    shorten(&key.name)
                );
                Link { role: LinkRole::Escape, span: self.result()?, message }
            }
        })
    }
}

fn capitalised(text: &str) -> String {
    let mut text = text.to_owned();
    if let Some(first) = text.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    text
}
