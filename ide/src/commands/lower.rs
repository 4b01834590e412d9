//! What `lane lower` prints, for each target.

use lanekeeper_backend::target::{self, LoweredForm, Target};
use lanekeeper_backend::{Control, Failure, Job, Request, device};
use lanekeeper_plan::entry::Entry;
use lanekeeper_plan::planner;

use super::run::printed;
use super::{CommandError, CommandOutput, EditorTarget, Emit};

/// Half of some C or JSON is of no use, so a longer text is refused and not shortened.
const MAX_BYTES: u64 = 32 << 20;

pub(super) fn lower(
    entry: &Entry,
    target: EditorTarget,
    emit: Emit,
    control: &Control,
) -> Result<CommandOutput, CommandError> {
    let options = planner::Options::default();
    let request = Request::default();
    let lowered = |form, ending| -> Result<CommandOutput, Failure> {
        let lowered = target::lower(entry, form, control)?;
        Ok(CommandOutput { header: lowered.header, ..CommandOutput::new(lowered.text, ending) })
    };
    let output = match (target, emit) {
        (_, Emit::Kernels) => lowered(LoweredForm::Kernels, "kernels.txt")?,
        (_, Emit::Json) => lowered(LoweredForm::Json { options, is_indented: true }, "plan.json")?,
        (_, Emit::Tape) => lowered(LoweredForm::Tape(options), "tape.laneplan")?,
        (EditorTarget::Cpu, Emit::Plan) => lowered(LoweredForm::Plan(options), "cpu.laneplan")?,
        (EditorTarget::Cpu, Emit::C) => lowered(LoweredForm::C(options), "c")?,
        (EditorTarget::Cpu, Emit::Timeline) => return Err(CommandError::CpuHasNoTimeline),
        (EditorTarget::Device, Emit::Plan) => {
            lowered(LoweredForm::Device(&request, device::Options::default()), "device.laneplan")?
        }
        (EditorTarget::Device, Emit::C) => return Err(CommandError::DeviceHasNoC),
        (EditorTarget::Device, Emit::Timeline) => {
            CommandOutput::new(chrome_trace(entry, control)?, "timeline.json")
        }
    };
    let size = output.text.len() as u64;
    if size > MAX_BYTES {
        let alternative =
            if emit == Emit::Timeline { "lane run --target device --trace" } else { "lane lower --output" };
        return Err(CommandError::TooLong { size, alternative });
    }
    Ok(output)
}

/// Runs the entry on the device, and returns its timeline as a Chrome trace.
fn chrome_trace(entry: &Entry, control: &Control) -> Result<String, Failure> {
    let timeline = Some(device::Timeline::MAX_TRACE_SPANS);
    let device = Target::Device(device::Options { timeline, ..device::Options::default() });
    let job = Job::new(entry.clone(), &Request::default(), control)?;
    let timeline = device.plan(&job)?.run(&job, control)?.timeline.expect("it was asked for");
    Ok(printed(|out| timeline.write_chrome_trace(out)))
}
