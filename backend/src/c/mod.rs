//! C11 for one entry function, generated from its plan. `docs/c.md` gives the interface, which is stable.

mod executable;
mod function;
mod interface;
mod passes;
mod sizes;
mod text;

use lanekeeper_analysis::Entry;
use lanekeeper_analysis::plan::{Plan, PlanView};

use self::function::Function;
use self::interface::{Interface, host_warning};
use self::text::Text;

const RUNTIME: &str = include_str!("runtime.c");

const PREAMBLE: &str = r#"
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

/* No multiply and add may be fused. GCC ignores the standard pragma, and its SLP pass fuses regardless. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("fp-contract=off", "no-tree-slp-vectorize")
#else
#pragma STDC FP_CONTRACT OFF
#endif

"#;

pub struct Emitted {
    /// It compiles alone: it repeats the header and does not include it.
    pub source: String,
    pub header: String,
    /// What the user should know about the bits that it gives.
    pub caveat: Option<String>,
    /// Tells the user of the checksums that the function does not check.
    pub unchecked_keys_warning: Option<String>,
}

/// The plan must have been made from the text alone, with no input open.
pub fn emit(entry: &Entry, plan: &Plan) -> Result<Emitted, String> {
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
    let function = Function::write(&view, &interface)?;
    let host_functions = interface.host_functions();
    Ok(Emitted {
        source: [&header, PREAMBLE, &runtime_for(&function), &function, "\n", &interface.main()].concat(),
        header,
        unchecked_keys_warning: interface.unchecked_keys_warning(),
        caveat: (!host_functions.is_empty()).then(|| host_warning(&host_functions)),
    })
}

/// The sections of the runtime that `code` uses, since a compiler warns of a function that is not used.
fn runtime_for(code: &str) -> String {
    let without_comments = |code: &str| {
        code.split("/*")
            .map(|part| part.split_once("*/").map_or(part, |(_, after)| after))
            .collect::<String>()
    };
    let (code, mut runtime) = (without_comments(code), String::new());
    let sections: Vec<_> =
        RUNTIME.split("//// ").skip(1).filter_map(|section| section.split_once('\n')).collect();
    for (name, section) in sections.into_iter().rev() {
        let is_used = |code: &str| {
            let continues_a_name = |at: usize| {
                code[..at].ends_with(|before: char| before.is_ascii_alphanumeric() || before == '_')
            };
            code.match_indices(name.trim()).any(|(at, _)| !continues_a_name(at))
        };
        if is_used(&code) || is_used(&runtime) {
            runtime = format!("{}\n\n{runtime}", section.trim_end());
        }
    }
    runtime
}
