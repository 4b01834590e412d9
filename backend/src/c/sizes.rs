//! Works out and checks every length before any kernel runs.

use lanekeeper_plan::planner::{Plan, Work};
use lanekeeper_plan::program::{Formula, Length, LengthCondition, Operation, Program, Shape, Size, Source};
use rustc_hash::FxHashSet;

use super::emitter::Emitter;
use super::expressions::{elementwise, length, size};

/// How much of a formula the emitted code needs. Each variant includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum FormulaUse {
    Unused,
    /// Its checks are made, and its value is kept as a `double`.
    AsSize,
    /// Its value is also kept as a `size_t`.
    AsLength,
}

pub(super) fn write_sizes(emitter: &mut Emitter) {
    for input in &emitter.interface.inputs {
        let name = &input.name;
        if !input.is_scalar {
            refuse_if(emitter, &format!("s->in_{name} == NULL || s->len_{name} == 0"));
        }
        if input.is_matrix {
            let is_too_large = format!("s->len_{name} > SIZE_MAX / sizeof(double) / s->width_{name}");
            refuse_if(emitter, &format!("s->width_{name} == 0 || {is_too_large}"));
        }
        if input.has_groups {
            refuse_if(emitter, &format!("s->groups_{name} == 0"));
        }
    }
    for (id, used) in formula_uses(emitter.plan).into_iter().enumerate() {
        if used == FormulaUse::Unused {
            continue;
        }
        let value = checked_formula(emitter, emitter.program.formulas[id]);
        let size = emitter.frame.field("double", &format!("size{id}"));
        emitter.prepare.statement(format!("{size} = {value};"));
        if used == FormulaUse::AsLength {
            let length = emitter.frame.field("size_t", &format!("n{id}"));
            emitter.prepare.statement(format!("{length} = (size_t){size};"));
        }
    }
    for value in &emitter.program.values {
        if let Operation::Loop(id) = value.operation
            && let Some(end) = emitter.program[id].unknown_end
        {
            let max_ticks = emitter.program[id].ticks.end;
            refuse_if(emitter, &format!("{} > {max_ticks}", length(Length::Unknown(end))));
        }
    }
    let mut written = FxHashSet::default();
    for &condition in &emitter.program.length_conditions {
        if let Some(violation) = violation(condition)
            && written.insert(violation.clone())
        {
            refuse_if(emitter, &violation);
        }
    }
}

fn refuse_if(emitter: &mut Emitter, condition: &str) {
    emitter.prepare.fail_if(condition, "LANE_BAD_LENGTH");
}

/// Returns how each of the program's formulas is used.
fn formula_uses(plan: &Plan) -> Vec<FormulaUse> {
    let program = &plan.program;
    let mut lengths = Vec::new();
    let mut sizes = Vec::new();
    for value in &program.values {
        lengths.push(value.length);
        if let Operation::Size(id) | Operation::Shift(Size::Unknown(id)) = value.operation {
            sizes.push(id);
        }
        for shape in shapes_read_by(program, value.operation) {
            lengths.extend([shape.rows, shape.width]);
        }
        if let Operation::Loop(id) = value.operation
            && let Some(end) = program[id].unknown_end
        {
            lengths.push(Length::Unknown(end));
        }
    }
    lengths.extend(program.outputs.iter().map(|output| output.width));
    for &condition in &program.length_conditions {
        match condition {
            LengthCondition::Valid(id) | LengthCondition::Whole(id) => sizes.push(id),
            LengthCondition::Compatible(left, right) | LengthCondition::Equal(left, right) => {
                lengths.extend([left, right])
            }
        }
    }
    for task in &plan.tasks {
        if let Work::Pass(pass) = &task.work {
            lengths.push(pass.rows);
        }
    }
    for blessed in &program.blessed {
        if let Source::Counted(count) = blessed.source {
            lengths.push(count);
        }
    }

    let mut uses = vec![FormulaUse::Unused; program.formulas.len()];
    for id in sizes {
        uses[id.index()] = FormulaUse::AsSize;
    }
    for length in lengths {
        if let Length::Unknown(id) = length {
            uses[id.index()] = FormulaUse::AsLength;
        }
    }
    // A formula refers only to earlier ones, so one backward sweep reaches all that are needed.
    for index in (0..uses.len()).rev() {
        if uses[index] == FormulaUse::Unused {
            continue;
        }
        for operand in formula_operands(program.formulas[index]) {
            if let Size::Unknown(id) = operand {
                uses[id.index()] = uses[id.index()].max(FormulaUse::AsSize);
            }
        }
    }
    uses
}

/// Returns the shapes that an operation's code mentions. Its groups count as the rows of one more.
fn shapes_read_by(program: &Program, operation: Operation) -> Vec<Shape> {
    if let Operation::Reindex(index) = operation {
        let reindexing = program.reindexings[index as usize];
        vec![reindexing.from.shape, reindexing.to]
    } else if let Operation::Array(_, index) = operation {
        let array = &program.array_shapes[index as usize];
        let mut shapes = vec![array.domain, array.result];
        shapes.extend(array.operands.iter().map(|(_, view)| view.shape));
        if let Some(groups) = array.groups {
            shapes.push(Shape::column(groups));
        }
        shapes
    } else {
        Vec::new()
    }
}

fn as_size(length: Length) -> Size {
    match length {
        Length::Known(length) => Size::known(length as f64),
        Length::Unknown(id) => Size::Unknown(id),
    }
}

fn formula_operands(formula: Formula) -> Vec<Size> {
    match formula {
        Formula::LengthOf(_) | Formula::WidthOf(_) | Formula::GroupsOf(_) | Formula::Argument(_) => {
            Vec::new()
        }
        Formula::Map(_, sizes) => sizes.to_vec(),
        Formula::Count(id) => vec![Size::Unknown(id)],
        Formula::Join(left, right) => vec![Size::Unknown(left), Size::Unknown(right)],
        Formula::Product(left, right) | Formula::Quotient(left, right) => vec![as_size(left), as_size(right)],
    }
}

/// Writes the checks that a formula makes, and returns the expression for its value.
fn checked_formula(emitter: &mut Emitter, formula: Formula) -> String {
    let interface = emitter.interface;
    let name = |input| &interface.input(input).name;
    match formula {
        Formula::LengthOf(input) => format!("(double)s->len_{}", name(input)),
        Formula::WidthOf(input) => format!("(double)s->width_{}", name(input)),
        Formula::GroupsOf(input) => format!("(double)s->groups_{}", name(input)),
        Formula::Argument(input) if interface.input(input).is_scalar => format!("s->in_{}", name(input)),
        Formula::Argument(input) => {
            refuse_if(emitter, &format!("s->len_{} != 1", name(input)));
            if interface.input(input).is_matrix {
                refuse_if(emitter, &format!("s->width_{} != 1", name(input)));
            }
            format!("s->in_{}[0]", name(input))
        }
        Formula::Map(op, sizes) => {
            let operands: Vec<_> = sizes.iter().copied().map(size).collect();
            elementwise(op, &operands)
        }
        Formula::Count(id) => {
            let count = size(Size::Unknown(id));
            refuse_if(emitter, &format!("!lk_is_whole({count}) || {count} < 1.0 || {count} > 0x1p53"));
            count
        }
        Formula::Join(left, right) => {
            let left = size(Size::Unknown(left));
            let right = size(Size::Unknown(right));
            refuse_if(emitter, &format!("{left} != {right} && {left} != 1.0 && {right} != 1.0"));
            format!("{left} > {right} ? {left} : {right}")
        }
        Formula::Product(left, right) => {
            let left = size(as_size(left));
            let right = size(as_size(right));
            // A product of doubles could round down to 2^53.
            refuse_if(emitter, &format!("(uint64_t){left} > (UINT64_C(1) << 53) / (uint64_t){right}"));
            format!("{left} * {right}")
        }
        Formula::Quotient(elements, width) => {
            let elements = size(as_size(elements));
            let width = size(as_size(width));
            refuse_if(emitter, &format!("fmod({elements}, {width}) != 0.0"));
            format!("{elements} / {width}")
        }
    }
}

/// Returns the C expression that is true if the condition is broken. A formula makes its own checks, and has none.
fn violation(condition: LengthCondition) -> Option<String> {
    match condition {
        LengthCondition::Valid(_) => None,
        LengthCondition::Compatible(unknown, Length::Known(rows))
        | LengthCondition::Compatible(Length::Known(rows), unknown) => {
            Some(format!("{0} != {rows} && {0} != 1", length(unknown)))
        }
        LengthCondition::Compatible(left, right) => {
            Some(format!("{0} != {1} && {0} != 1 && {1} != 1", length(left), length(right)))
        }
        LengthCondition::Equal(left, right) => Some(format!("{} != {}", length(left), length(right))),
        LengthCondition::Whole(id) => Some(format!("!lk_is_whole({})", size(Size::Unknown(id)))),
    }
}
