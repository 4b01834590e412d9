//! The plan as JSON for tools.

use lanekeeper_lattice::Kernel;
use serde_json::{Value as Json, json};

use super::PlanView;
use crate::planner::{Storage, Task, Work};
use crate::program::ValueId;

impl PlanView<'_> {
    pub fn json(&self) -> Json {
        let (plan, program) = (self.plan, &self.plan.program);
        let ids = |values: &[ValueId]| values.iter().map(|value| value.0).collect::<Vec<_>>();
        let value = |id: ValueId| {
            let (location, value) = (self.location(id), program[id]);
            let storage = match plan.storage(id) {
                Storage::Scalar => "scalar",
                Storage::Given => "given",
                Storage::Fused => "fused",
                Storage::Slot(_) => "slot",
            };
            json!({
                "id": id.0, "node": value.node.0, "name": self.name(id), "code": self.code(id), "operands": ids(&value.operands),
                "class": self.entry.checked.class(value.node), "length": value.length.known(),
                "kernel": value.operation.kernel().map(Kernel::name),
                "storage": storage, "slot": plan.slot_of(id).map(|slot| slot.0),
                "path": location.file.path.to_string_lossy(), "line": location.start().line, "column": location.start().column,
            })
        };
        let task = |(id, task): (usize, &Task)| {
            let mut json = match &task.work {
                Work::Scalars(values) => json!({"kind": "scalars", "steps": ids(values)}),
                Work::Pass(pass) => json!({
                    "kind": "loop", "steps": ids(&pass.steps), "rows": pass.rows.known(), "serial": pass.is_serial,
                    "obligation": self.obligation(pass),
                    "overwrites": pass.overwrites.iter().map(|pair| json!({"old": pair.old.0, "new": pair.new.0})).collect::<Json>(),
                }),
                Work::Loop(id) => json!({
                    "kind": "iterate", "iterate": id.0, "ticks": [program[*id].ticks.start, program[*id].ticks.end],
                    "until": program[*id].until.map(|test| test.0),
                }),
            };
            (json["id"], json["group"], json["inside"]) =
                (id.into(), task.group.into(), task.scope.map(|id| id.0).into());
            (json["reads"], json["writes"]) = (ids(&task.reads).into(), ids(&task.writes).into());
            json
        };
        let slots = plan.slots.iter().enumerate().map(|(id, slot)| {
            json!({"id": id, "length": slot.length.known(), "inside": slot.scope.map(|id| id.0), "groups": [slot.groups.start(), slot.groups.end()], "values": ids(&slot.values)})
        });
        let outputs = program
            .outputs
            .iter()
            .map(|output| json!({"name": output.name, "class": output.class, "value": output.value.0}));
        let mut json = json!({"version": 1, "entry": self.entry.name(), "peak_bytes": plan.peak_bytes});
        (json["values"], json["tasks"]) =
            (program.ids().map(value).collect(), plan.tasks.iter().enumerate().map(task).collect());
        (json["slots"], json["outputs"]) = (slots.collect(), outputs.collect());
        json
    }
}
