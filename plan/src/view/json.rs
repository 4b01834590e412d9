//! The plan as JSON for tools.

use lanekeeper_lattice::Kernel;
use serde_json::{Value as Json, json};

use super::PlanView;
use crate::planner::{CarryValues, Overwrite, Slot, Storage, Work};
use crate::program::{Length, Output, ValueId};

pub(super) fn plan(view: &PlanView) -> Json {
    let plan = view.plan;
    let mut json = json!({"version": 1, "entry": view.entry.name(), "peak_bytes": plan.peak_bytes});
    // The macro would copy each of these lists, so they are moved in.
    json["values"] = plan.program.ids().map(|id| value(view, id)).collect();
    json["tasks"] = (0..plan.tasks.len()).map(|id| task(view, id)).collect();
    json["slots"] = plan.slots.iter().enumerate().map(|(id, each)| slot(id, each)).collect();
    json["outputs"] = plan.program.outputs.iter().map(output).collect();
    json
}

fn ids(values: &[ValueId]) -> Json {
    values.iter().map(|value| value.0).collect()
}

fn value(view: &PlanView, id: ValueId) -> Json {
    let value = view.plan.program[id];
    let location = view.location(id);
    let storage = match view.plan.storage(id) {
        Storage::Scalar => "scalar",
        Storage::Given => "given",
        Storage::Fused => "fused",
        Storage::Slot(_) => "slot",
    };
    json!({
        "id": id.0,
        "node": value.node.0,
        "name": view.name(id),
        "code": view.code(id),
        "operands": ids(&value.operands),
        "class": view.entry.checked.class(value.node),
        "length": value.length.known(),
        "kernel": value.operation.kernel().map(Kernel::name),
        "storage": storage,
        "slot": view.plan.slot_of(id).map(|slot| slot.0),
        "path": location.file.path.to_string_lossy(),
        "line": location.start().line,
        "column": location.start().column,
    })
}

fn task(view: &PlanView, id: usize) -> Json {
    let task = &view.plan.tasks[id];
    let mut json = work(view, &task.work);
    json["id"] = id.into();
    json["group"] = task.group.into();
    json["inside"] = task.scope.map(|scope| scope.0).into();
    json["reads"] = ids(&task.reads);
    json["writes"] = ids(&task.writes);
    json
}

fn work(view: &PlanView, work: &Work) -> Json {
    match work {
        Work::Scalars(values) => json!({"kind": "scalars", "steps": ids(values)}),
        Work::Pass(pass) => json!({
            "kind": "loop",
            "steps": ids(&pass.steps),
            "rows": pass.rows.known(),
            "serial": pass.is_serial,
            "obligation": view.obligation(pass),
            "overwrites": pass.overwrites.iter().map(overwrite).collect::<Json>(),
        }),
        Work::Loop(id) => {
            let tick_loop = &view.plan.program[*id];
            json!({
                "kind": "iterate",
                "iterate": id.0,
                "ticks": [tick_loop.ticks.start, tick_loop.ticks.end],
                "until": tick_loop.until.map(|test| test.0),
                "unless": tick_loop.stopped.map(|test| test.0),
                "times": tick_loop.unknown_end.map(|end| view.length(Length::Unknown(end))),
                "value": tick_loop.value.0,
                "carries": view.plan.carry_values(*id).iter().map(carry).collect::<Json>(),
            })
        }
        Work::Array(value) => json!({"kind": "array", "steps": [value.0]}),
    }
}

fn carry(carry: &CarryValues) -> Json {
    let id = |value: Option<ValueId>| value.map(|value| value.0);
    json!({
        "seed": carry.seed.0,
        "current": id(carry.current),
        "next": carry.next.0,
        "last": id(carry.last),
        "history": id(carry.history),
    })
}

fn overwrite(overwrite: &Overwrite) -> Json {
    json!({"old": overwrite.old.0, "new": overwrite.new.0})
}

fn slot(id: usize, slot: &Slot) -> Json {
    json!({
        "id": id,
        "length": slot.length.known(),
        "inside": slot.scope.map(|scope| scope.0),
        "groups": [slot.groups.start(), slot.groups.end()],
        "values": ids(&slot.values),
    })
}

fn output(output: &Output) -> Json {
    let mut json = json!({"name": output.name, "class": output.class, "value": output.value.0});
    if output.width != Length::SCALAR {
        json["width"] = output.width.known().into();
    }
    json
}
