//! Enters and leaves calls, and builds the demands of bindings, parameters and results.

use super::Builder;
use crate::body::{Body, Slots};
use crate::graph::{Frame, Site, TypeClaim};
use crate::operation::{Demand, Op};
use crate::signature::{Declared, Layout, ValueType};
use crate::{Class, NodeId};

impl Builder {
    /// Wraps the value on top in a demand, unless it is a demand already for which `suffices` holds.
    fn demand_value(&mut self, class: Class, on_binding: bool, suffices: impl Fn(Demand) -> bool) {
        if !self.graph[self.peek()].op.demand().is_some_and(suffices) {
            self.apply(Op::Demand(Demand { class, on_binding, record: None }), 1);
        }
    }

    /// Wraps each field of the record on top in a demand. These are never shared, so they stand side by side.
    fn demand_fields(&mut self, class: Class, on_binding: bool, field_count: usize) {
        let demand = Demand { class, on_binding, record: Some(self.next_id()) };
        self.wrap_each(field_count, Op::Demand(demand));
    }

    /// Demands the class that a parameter or a result is declared with, if it has one.
    fn demand_declared(&mut self, declared: &Declared, suffices: impl Fn(Class, Class) -> bool) {
        let Some(class) = declared.class else { return };
        if let Layout::Record(fields) = &declared.layout {
            self.demand_fields(class, false, fields.names().len());
        } else {
            self.demand_value(class, false, |present| suffices(present.class, class));
        }
    }

    /// Replaces each of the top `count` values by a fresh node that reads it.
    pub(super) fn wrap_each(&mut self, count: usize, op: Op) {
        for at in self.top(count)..self.stack.len() {
            self.stack[at] = self.fresh(op, &[self.stack[at]]);
        }
    }

    pub(super) fn bind(&mut self, slots: Slots, is_record: bool) {
        let binding = self.open_bindings.pop().expect("`Enter` came first");
        self.ambient = binding.outer_ambient;
        if let Some(class) = binding.class {
            if is_record {
                self.demand_fields(class, true, slots.count as usize);
            } else {
                self.demand_value(class, true, |present| present.on_binding && present.class == class);
            }
        }
        self.store(slots);
    }

    /// Opens a frame for the function, and goes to its first instruction.
    pub(super) fn enter(&mut self, function: u32, body: &Body, called_at: Option<Site>) {
        let first_slot = self.graph.slots.len() as u32;
        let depth = if called_at.is_some() { self.frame().depth + 1 } else { 0 };
        self.site = Site { frame: self.graph.frames.len() as u32, instruction: 0 };
        self.graph.frames.push(Frame { function, called_at, depth, first_slot });
        self.graph.slots.resize((first_slot + body.slots) as usize, NodeId::UNKNOWN);
    }

    pub(super) fn call(&mut self, function: u32, body: &Body, taken: u32) {
        self.enter(function, body, Some(self.site));
        self.store(Slots { first: 0, count: taken });
        self.outer_scopes.push(self.promise_scope);
        if body.signature.result.class.is_some() {
            self.promise_scope = self.site.frame;
        }
    }

    pub(super) fn parameter(&mut self, parameter: &Declared, first: u32) {
        let slots = Slots { first, count: parameter.layout.part_count() as u32 };
        if self.site.frame == 0 {
            for slot in first..first + slots.count {
                self.push_fresh(Op::Parameter(slot), 0);
            }
        } else {
            self.load(slots);
            self.claim_types(parameter);
            self.demand_declared(parameter, |present, demanded| present == demanded);
        }
        self.store(slots);
    }

    /// Notes the types that are written for the values on top, for a later check of their shapes.
    fn claim_types(&mut self, declared: &Declared) {
        let top = self.top(declared.types.len());
        for (part, &written) in declared.types.iter().enumerate() {
            // Any value is a matrix.
            if written != ValueType::Matrix {
                let node = self.stack[top + part];
                self.graph.type_claims.push(TypeClaim { node, site: self.site, part: part as u32 });
            }
        }
    }

    /// Holds the values on top to what the function's header promises of its result.
    fn promise(&mut self, result: &Declared) {
        self.claim_types(result);
        self.demand_declared(result, Class::satisfies);
    }

    pub(super) fn leave(&mut self, body: &Body) {
        let return_site = self.site;
        let call_site = self.frame().called_at.expect("only the root has no caller");
        self.promise_scope = self.outer_scopes.pop().expect("`call` came first");
        if body.signature.ungrounded {
            // It is the call that needs a blessing, so these nodes are built there.
            self.site = call_site;
            self.wrap_each(body.signature.result.layout.part_count(), Op::Opaque);
        }
        self.site = return_site;
        self.promise(&body.signature.result);
        self.site = call_site;
    }

    pub(super) fn finish(&mut self, body: &Body) {
        self.promise(&body.signature.result);
        self.graph.result = std::mem::take(&mut self.stack);
    }
}
