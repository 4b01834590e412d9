//! The links that say why a demand did not heal its origin.

use lanekeeper_base::spelling::shorten;
use lanekeeper_lattice::check::blame::{Observer, Tracer, Trail};
use lanekeeper_lattice::{Class, Kernel, NodeId};
use lanekeeper_syntax::ast::{self, AstNode};

use super::Blamer;
use crate::catalogue::ORDER_LABEL;
use crate::db::Span;
use crate::diagnostics::{Link, LinkRole};
use crate::root::positions::enclosing;

impl Blamer<'_> {
    /// Adds why the demand at the start of `path` did not heal the origin at its end.
    pub(super) fn add_obstacle(
        &self,
        path: &[NodeId],
        trail: &Trail,
        demanded: Class,
        chain: &mut Vec<Link>,
    ) {
        if let Some(barrier) = self.barrier(path, demanded) {
            chain.push(barrier);
        } else if let Some(observer) = self.tracer().observer(self.root.checked(), path[0], trail) {
            chain.extend(self.escape(observer));
            let twin = self.observed_twin(observer, path);
            chain.extend(twin.filter(|twin| chain.iter().all(|link| link != twin)));
        }
    }

    fn barrier(&self, path: &[NodeId], demanded: Class) -> Option<Link> {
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
        None
    }

    fn escape(&self, observer: Observer) -> Option<Link> {
        let checked = self.root.checked();
        let reason = "and would see its bits change";
        Some(match observer {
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

    /// The link for an identical expression through which the observer reads a value of the path.
    fn observed_twin(&self, observer: Observer, path: &[NodeId]) -> Option<Link> {
        let checked = self.root.checked();
        let (node, twin) = self.twin_finder.read_by(checked, observer, path)?;
        Some(self.same_value(twin, checked[node].site))
    }
}
