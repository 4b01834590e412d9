mod colouring;
mod groups;
mod matrices;
mod rewrites;
mod validator;
mod view;

use lanekeeper_plan::entry::Entry;
use lanekeeper_plan::planner::{Options, Pass, Plan, Work};
use lanekeeper_plan::program::{Operation, ValueId};

/// A function of two columns of 100 elements, `x` and `y`, which are given and so take no slot.
fn entry(result_type: &str, body: &str) -> Entry {
    let literal = |first: u32| format!("{:?}", (first..first + 100).collect::<Vec<_>>());
    lanekeeper_testing::entry(&format!(
        "package p\nfunc main() {result_type} {{\nx := {}\ny := {}\n{body}\n}}",
        literal(0),
        literal(7)
    ))
}

fn planned(body: &str) -> Plan {
    Plan::from_text(&entry("Column[Float]", body), Options::default()).unwrap()
}

fn passes(plan: &Plan) -> Vec<&Pass> {
    plan.tasks
        .iter()
        .filter_map(|task| if let Work::Pass(pass) = &task.work { Some(pass) } else { None })
        .collect()
}

/// The names of the operations among some values that compute anything, in order.
fn operations(plan: &Plan, values: impl IntoIterator<Item = ValueId>) -> Vec<&'static str> {
    let name = |value: ValueId| match plan.program[value].operation {
        Operation::Map(op) => Some(op.name()),
        Operation::Reduce(kernel) => Some(kernel.name()),
        Operation::Generate(generator) => Some(generator.name()),
        _ => None,
    };
    values.into_iter().filter_map(name).collect()
}
