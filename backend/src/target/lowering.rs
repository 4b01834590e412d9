//! Shows what an entry becomes, as text.

use lanekeeper_base::control::Control;
use lanekeeper_plan::entry::Entry;
use lanekeeper_plan::planner::{self, Plan};
use lanekeeper_plan::view::PlanView;

use crate::failure::Failure;
use crate::job::Request;
use crate::{c, device};

/// What to lower an entry to.
#[derive(Clone, Copy, Debug)]
pub enum LoweredForm<'a> {
    /// The kernel of each reduction.
    Kernels,
    /// The fused loops, with their obligations, groups and slots.
    Plan(planner::Options),
    /// The plan for tools, on one line unless it is indented.
    Json {
        options: planner::Options,
        is_indented: bool,
    },
    /// Every rewrite that was proposed, then those that the plan needs.
    Tape(planner::Options),
    C(planner::Options),
    /// The device's kernels, tasks, edges and buffers. Only this form opens data, and only for an argument.
    Device(&'a Request, device::Options),
}

#[derive(Debug)]
pub struct LoweredText {
    pub text: String,
    /// The header that goes with C.
    pub header: Option<String>,
    /// This tells the user what the lowered code does not check.
    pub note: Option<String>,
}

pub fn lower(entry: &Entry, form: LoweredForm, control: &Control) -> Result<LoweredText, Failure> {
    let _span = tracing::debug_span!("lower", entry = %entry.name()).entered();
    let plan = |options| Plan::from_text(entry, options);
    let text = match form {
        LoweredForm::Kernels => entry.kernels().iter().map(|kernel| format!("{kernel}\n")).collect(),
        LoweredForm::Plan(options) => PlanView::new(entry, &plan(options)?).text(),
        LoweredForm::Json { options, is_indented } => {
            let json = PlanView::new(entry, &plan(options)?).json();
            if is_indented { format!("{json:#}\n") } else { format!("{json}\n") }
        }
        LoweredForm::Tape(options) => PlanView::new(entry, &plan(options)?).tape_text(),
        LoweredForm::C(options) => {
            let c::Emitted { source, header, unchecked_warning } = c::emit(entry, &plan(options)?, options)?;
            return Ok(LoweredText { text: source, header: Some(header), note: unchecked_warning });
        }
        LoweredForm::Device(request, options) => device::lower(entry, request, &options, control)?,
    };
    Ok(LoweredText { text, header: None, note: None })
}
