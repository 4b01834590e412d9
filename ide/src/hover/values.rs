//! The hovers for a value and for a reduction: what it promises and why, its shape, and how it adds.

use lanekeeper_analysis::{
    CallerView, Database, File, KernelChoice, KernelFacts, Mention, PartFacts, Placement, ValueFacts,
    caller_views, kernels_in,
};
use lanekeeper_base::spelling::counted;
use lanekeeper_lattice::Class;
use lanekeeper_lattice::signature::ValueType;
use lanekeeper_plan::entry::LocalKind;
use lanekeeper_plan::planner::Storage;
use lanekeeper_syntax::{TextRange, TextSize};

use crate::markdown;

/// One hover lists at most this many kernels, and as many fields.
const MAX_LISTED: usize = 12;

/// Writes Markdown for a reader of `file`.
pub(super) struct HoverWriter<'a> {
    pub(super) db: &'a Database,
    pub(super) file: File,
}

impl HoverWriter<'_> {
    /// How the reduction adds whose name, or whose `@`, is at `name`.
    pub(super) fn reduction(&self, name: TextRange) -> Option<String> {
        let reductions = kernels_in(self.db, self.file, name);
        let reduction = reductions.first()?;
        let class = reduction.kernel.class();
        let promise = class.promise();
        let kernel = self.kernel(reduction);
        let callers = self.callers(name.start());
        Some(format!("{kernel}\n\nIts own class is **{class}**: {promise}.{callers}"))
    }

    /// A paragraph for each call that gives what is at `offset` another class or kernel.
    pub(super) fn callers(&self, offset: TextSize) -> String {
        let paragraph = |CallerView { root, call, class, kernels }| {
            let line = markdown::escape(&call.line_seen_from(self.db, self.file));
            let kernels = capped(kernels.iter().map(|kernel| self.kernel(kernel)).collect());
            let kernels: String = kernels.iter().map(|kernel| format!("\n- {kernel}")).collect();
            let text =
                format!("\n\nCalled from `{root}` ({line}), it is **{}**.\n{kernels}", class_name(class));
            text.trim_end().to_owned()
        };
        caller_views(self.db, self.file, offset).into_iter().map(paragraph).collect()
    }

    pub(super) fn value(&self, value: &ValueFacts) -> String {
        let signature =
            format!("```lane\n{} {} {}\n```", class_name(value.class), value.name, value.type_text);
        let mut details = Vec::new();
        if let Some(twin) = &value.origin_twin {
            details.push(format!(
                "It reads {}, which is one value with that identical expression.",
                self.mention(twin)
            ));
        }
        if let Some(contract) = self.contract(value) {
            details.push(contract);
        }
        if let Some(source) = &value.ungrounded_by {
            let source = self.mention(source);
            details.push(format!(
                "Ungrounded: it depends on {source}, so it meets no `replay` or `exact` demand."
            ));
        }
        details.extend(capped(value.parts.iter().filter_map(part).collect()));
        details.extend(capped(value.kernels.iter().map(|kernel| self.kernel(kernel)).collect()));
        let details: String = details.iter().map(|detail| format!("\n- {detail}")).collect();
        format!("{signature}\n\n{}\n{details}", self.promise(value)).trim_end().to_owned()
    }

    fn promise(&self, value: &ValueFacts) -> String {
        let Some(class) = value.class else {
            return "Its class is unknown, because it reads code that has an error.".to_owned();
        };
        let cause =
            value.weakened_by.as_ref().map(|origin| format!(" It depends on {}.", self.mention(origin)));
        format!("**{class}**: {}.{}", class.promise(), cause.unwrap_or_default())
    }

    /// A sentence on the value's declared class, where that differs from the class that it has.
    fn contract(&self, value: &ValueFacts) -> Option<String> {
        match (value.kind, value.written_class, value.class) {
            (Some(LocalKind::Parameter), Some(written @ (Class::Exact | Class::Replay)), _) => Some(format!(
                "A parameter counts as exact inside its function. Each caller must pass `{written}`."
            )),
            (Some(LocalKind::Parameter), ..) => Some(
                "A parameter counts as exact inside its function. A caller may pass any class.".to_owned(),
            ),
            (_, Some(written), Some(class)) if !class.satisfies(written) => {
                Some(format!("It is declared `{written}`, and that demand is not met."))
            }
            (_, Some(written), Some(class)) if class != written => {
                Some(format!("It is declared `{written}`, and is stronger than that."))
            }
            _ => None,
        }
    }

    fn kernel(&self, reduction: &KernelFacts) -> String {
        let KernelFacts { span, kernel, chosen_by } = reduction;
        let reason = match chosen_by {
            KernelChoice::Written => "The call fixes it.".to_owned(),
            KernelChoice::Ambient(class) => format!("The `{class}` binding around it picks that."),
            KernelChoice::Healed(demand) => {
                format!("Healed to {} by {}.", kernel.class(), self.mention(demand))
            }
            KernelChoice::Default => "No demand heals it.".to_owned(),
        };
        let serial = if kernel.is_serial() { ", serial" } else { "" };
        let word = span.text(self.db);
        let name = kernel.name();
        let obligation = kernel.obligation();
        format!("`{word}` runs as `{name}` ({obligation}{serial}). {reason}")
    }

    fn mention(&self, mention: &Mention) -> String {
        format!("{} ({})", mention.words, markdown::escape(&mention.span.line_seen_from(self.db, self.file)))
    }
}

/// A last paragraph on where the plan puts the value, if the plan has any work to do for it.
pub(super) fn plan_paragraph(placement: &Placement) -> Option<String> {
    let loops = placement.loops.iter().map(|(task, group)| format!("loop {} (group {group})", task.0));
    let place = match placement.group {
        Some(group) => format!("group {group}"),
        None if placement.loops.is_empty() => return None,
        None => capped(loops.collect()).join(", "),
    };
    let storage = match placement.storage {
        Storage::Slot(slot) => format!("stored in slot {}", slot.0),
        Storage::Fused => "never stored".to_owned(),
        Storage::Scalar | Storage::Given => "kept as a scalar".to_owned(),
    };
    let when = if placement.each_tick { " each tick" } else { "" };
    let conflicts: String =
        placement.conflicts.iter().map(|conflict| format!("\n- Conflicts with {conflict}.")).collect();
    Some(
        format!("\n\n**Plan**: computed{when} in {place}, and {storage}.\n{conflicts}").trim_end().to_owned(),
    )
}

fn class_name(class: Option<Class>) -> &'static str {
    class.map_or("unknown", Class::name)
}

/// A sentence on one field of a record, or on the shape of a plain value.
pub(super) fn part(part: &PartFacts) -> Option<String> {
    let class = class_name(part.class);
    if part.is_key || part.is_per_group {
        let subject =
            part.field.as_ref().map_or("It is".to_owned(), |field| format!("`{field}` is {class}, and"));
        let kind = if part.is_key {
            "a key: it numbers each row's group, and keeps the groups' labels"
        } else {
            "per group: its rows carry the labels of a key"
        };
        return Some(format!("{subject} {kind}."));
    }
    let matrix = matrix_shape(part);
    Some(match (&part.field, matrix, part.length) {
        (None, Some(shape), _) => format!("A matrix {shape}."),
        (None, None, length) => format!("Length {}.", length?),
        (Some(field), Some(shape), _) => format!("`{field}` is {class}, a matrix {shape}."),
        (Some(field), None, Some(length)) => format!("`{field}` is {class}, of length {length}."),
        (Some(field), None, None) => format!("`{field}` is {class}."),
    })
}

/// What the text tells of a matrix's shape, such as "of 4 rows and width 3".
fn matrix_shape(part: &PartFacts) -> Option<String> {
    if part.value_type != ValueType::Matrix {
        return None;
    }
    let rows = part.length.map(|rows| counted(rows as usize, "row"));
    Some(match (rows, part.width) {
        (Some(rows), Some(width)) => format!("of {rows} and width {width}"),
        (Some(rows), None) => format!("of {rows}"),
        (None, width) => format!("of width {}", width?),
    })
}

/// Replaces the end of a long list by a count of what is left out.
fn capped(mut items: Vec<String>) -> Vec<String> {
    if items.len() > MAX_LISTED {
        let more = items.drain(MAX_LISTED - 1..).count();
        items.push(format!("And {more} more."));
    }
    items
}
