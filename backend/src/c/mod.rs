//! C11 for one entry function, generated from its plan. `docs/c.md` gives the interface, which is stable.
//!
//! `interface` decides the parameters and the header. `function` writes the body, with `sizes` for the lengths,
//! `tasks` for the plan's tasks and loops, `passes` for each fused loop, and `arrays` for each array operation.
//! `equal_lengths` gives it a second, faster plan for the calls that broadcast no column.
//! `runtime` then adds the support code that the body uses.

mod arrays;
mod elementary;
mod emitter;
mod equal_lengths;
mod executable;
mod expressions;
mod frame;
mod function;
mod interface;
mod keyed;
mod labels;
mod outputs;
mod passes;
mod reductions;
mod routine;
mod rows;
mod runtime;
mod sizes;
mod streams;
mod sweep;
mod tasks;
#[cfg(test)]
mod tests;
mod text;

use lanekeeper_plan::entry::Entry;
use lanekeeper_plan::planner::{Options, Plan};
use lanekeeper_plan::view::PlanView;

use self::interface::Interface;
use self::runtime::runtime_for;
use self::text::Text;
use crate::failure::Failure;

const PREAMBLE: &str = r#"
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "Fast-math flags change the bits that this file promises."
#endif
#if FLT_EVAL_METHOD == 2 || FLT_EVAL_METHOD < 0
#error "This file needs double arithmetic without excess precision."
#endif

/* No multiply and add may be fused. GCC ignores the standard pragma, and its SLP pass fuses regardless.
 * It vectorises a choice between two numbers only if it knows that nothing traps. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("fp-contract=off", "no-tree-slp-vectorize", "no-trapping-math")
#else
#pragma STDC FP_CONTRACT OFF
#endif

"#;

pub struct Emitted {
    /// The source compiles alone: it repeats the header and does not include it.
    pub source: String,
    pub header: String,
    /// This tells the user of the checksums that the function does not check.
    pub unchecked_warning: Option<String>,
}

/// The plan must have been made from the text alone, with no input open, and with these `options`.
pub fn emit(entry: &Entry, plan: &Plan, options: Options) -> Result<Emitted, Failure> {
    let _span = tracing::debug_span!("emit_c", entry = %entry.name()).entered();
    labels::check(&entry.checked.graph, &plan.program)?;
    let view = PlanView::new(entry, plan);
    let interface = Interface::new(&view);
    let mut banner = Text::default();
    banner.comment(&[
        format!(
            "`{}` of {}, lowered by Lanekeeper. Edit the source and lower it again.",
            entry.name(),
            entry.location(Default::default()).file_name()
        ),
        "C11. Link with -lm, and compile with -fopenmp for threads.".to_owned(),
    ]);
    let header = format!("{}\n{}", banner.text, interface.header());
    let function = function::definitions(&view, &interface, options);
    let main = executable::main_function(&interface);
    Ok(Emitted {
        source: [&header, PREAMBLE, &runtime_for(&function), &function, "\n", &main].concat(),
        header,
        unchecked_warning: interface.unchecked_warning(),
    })
}
