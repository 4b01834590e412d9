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
        let graph = &self.checked.graph;
        let site = graph[demand].site;
        // The demands on the fields of a record stand side by side.
        let first_of_record = graph[demand].op.demand().and_then(|demand| demand.record);
        let part = first_of_record.map_or(0, |first| demand.index() - first.index());
        let Some(declared) = graph.declared_at(site) else {
            return match self.binding_around(site) {
                Some(binding) => format!("`{}`", shorten(&binding.layout.part_name(&binding.name, part))),
                None => "this binding".to_owned(),
            };
        };
        let function = shorten(graph.function_name(site));
        if !matches!(graph.instruction(site), Instruction::Return) {
            let parameter = declared.layout.part_name(&declared.name, part);
            return format!("the parameter `{parameter}` of `{function}`");
        }
        match declared.layout.fields().get(part) {
            Some(field) => format!("the field `{field}` of `{function}`'s result"),
            None => format!("the result of `{function}`"),
        }
    }

    /// Names an origin for a message, as in "the free `sum` in `partial`".
    pub fn describe_origin(&self, origin: NodeId) -> String {
        let node = &self.checked.graph[origin];
        let site = node.site;
        let adjective = match node.op.kernel() {
            Some(kernel) if kernel.class() == Class::Approx => "free",
            Some(Kernel::FoldTree) => "tree-ordered",
            Some(_) => "blocked",
            None if node.op == Op::Opaque => "unblessed call of",
            None => "unblessed",
        };
        format!("the {adjective} {} in {}", self.quoted(site), self.holder(site))
    }
}
