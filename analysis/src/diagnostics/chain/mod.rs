//! Words a failure: the path back to its origin, the calls it crosses, and why healing did not help.

mod obstacle;
mod steps;

use std::cell::OnceCell;

use lanekeeper_lattice::check::blame::{Fault, Tracer, Trail};
use lanekeeper_lattice::graph::Site;
use lanekeeper_lattice::{Class, NodeId};
use lanekeeper_syntax::ast::AstNode;
use rustc_hash::FxHashSet;

use super::keys::KeyWording;
use super::{Diagnostic, Link, LinkRole, Remedy, phrases};
use crate::catalogue::{Builtin, builtins_named, is_serial_at, matrix_product, pinning_order};
use crate::code::Code;
use crate::db::{Database, File, Span};
use crate::names::items::{Function, function_named};
use crate::root::graph;
use crate::root::positions::Positioned;
use crate::root::summary::{Finding, FindingKind};
use crate::root::twins::TwinFinder;

const MAX_OTHER_ORIGINS: usize = 5;

/// Words the findings of one root, for a reader of `file`.
pub(super) struct Blamer<'db> {
    db: &'db Database,
    file: File,
    root: Positioned,
    tracer: OnceCell<Tracer>,
    twin_finder: TwinFinder,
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
            twin_finder: TwinFinder::default(),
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

        let twins = self.twin_finder.behind(checked, finding.site, &path);
        if let Some(&twin) = twins.get(&origin) {
            let link = self.same_value(twin, checked[origin].site);
            diagnostic.message += &format!(" {}.", capitalised(&link.message));
        }

        self.add_steps(finding.site, &path, &twins, &mut diagnostic.chain);
        if let Fault::WeakerThan(demanded) = fault {
            self.add_obstacle(&path, &trail, demanded, &mut diagnostic.chain);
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
}

fn capitalised(text: &str) -> String {
    let mut text = text.to_owned();
    if let Some(first) = text.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    text
}
