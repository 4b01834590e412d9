//! Words for the parts of an entry, to be put into messages.

use lanekeeper_base::spelling::shorten;
use lanekeeper_lattice::body::Instruction;
use lanekeeper_lattice::graph::Site;
use lanekeeper_lattice::operation::Op;
use lanekeeper_lattice::{Class, Kernel, NodeId};

use super::Entry;

impl Entry {
    /// The word or symbol that a site is written with, in backquotes.
    pub fn quoted(&self, site: Site) -> String {
        format!("`{}`", shorten(self.location(site).text()))
    }

    /// As in "`partial`" or "the result of `norm`": what holds the site.
    pub fn holder(&self, site: Site) -> String {
        match self.binding_around(site) {
            Some(binding) => format!("`{}`", shorten(&binding.name)),
            None => format!("the result of `{}`", shorten(self.checked.graph.function_name(site))),
        }
    }

    /// As in "`total`" or "the parameter `v` of `scale`": what a demand is made of.
    pub fn subject(&self, demand: NodeId) -> String {
        let site = self.checked[demand].site;
        let part = self.checked[demand]
            .op
            .demand()
            .and_then(|demand| demand.record)
            .map_or(0, |first| demand.index() - first.index());
        let function = shorten(self.checked.graph.function_name(site));
        match (self.checked.graph.instruction(site), self.checked.graph.declared_at(site), self.binding_around(site)) {
            (Instruction::Return, Some(result), _) => match result.layout.fields().get(part) {
                Some(field) => format!("the field `{field}` of `{function}`'s result"),
                None => format!("the result of `{function}`"),
            },
            (_, Some(parameter), _) => format!(
                "the parameter `{}` of `{function}`",
                parameter.layout.part_name(&parameter.name, part)
            ),
            (_, _, Some(binding)) => format!("`{}`", shorten(&binding.layout.part_name(&binding.name, part))),
            _ => "this binding".to_owned(),
        }
    }

    /// As in "the free `sum` in `partial`".
    pub fn describe_origin(&self, origin: NodeId) -> String {
        let site = self.checked[origin].site;
        let adjective = match self.checked[origin].op {
            Op::Reduce { kernel, .. } => match kernel.class() {
                Class::Approx => "free",
                _ if kernel == Kernel::FoldTree => "tree-ordered",
                _ => "blocked",
            },
            Op::Opaque => "unblessed call of",
            _ => "unblessed",
        };
        format!("the {adjective} {} in {}", self.quoted(site), self.holder(site))
    }
}
