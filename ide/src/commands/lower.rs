//! What `lane lower` prints, for each target.

use lanekeeper_backend::{Control, Failure, Job, Request, c, device};
use lanekeeper_base::bytes;
use lanekeeper_plan::entry::Entry;
use lanekeeper_plan::planner::{Options, Plan};
use lanekeeper_plan::view::PlanView;

use super::run::printed;
use super::{Emit, Product, Target};

/// Half of some C or JSON is of no use, so a longer text is refused and not shortened.
const MAX_BYTES: u64 = 32 << 20;

pub(super) fn lower(
    entry: &Entry,
    target: Target,
    emit: Emit,
    control: &Control,
) -> Result<Product, Failure> {
    let plan = || {
        Plan::from_text(&entry, Options::default())
            .map_err(|error| Failure::at(error.site(), error.to_string()))
    };
    let (request, options) = (Request::default(), device::Options::default());
    let product = match (target, emit) {
        (_, Emit::Kernels) => {
            Product::new(entry.kernels().iter().map(|listed| format!("{listed}\n")).collect(), "kernels.txt")
        }
        (_, Emit::Json) => {
            Product::new(format!("{:#}\n", PlanView::new(entry, &plan()?).json()), "plan.json")
        }
        (_, Emit::Tape) => Product::new(PlanView::new(entry, &plan()?).tape_text(), "tape.laneplan"),
        (Target::Cpu, Emit::Plan) => Product::new(PlanView::new(entry, &plan()?).text(), "cpu.laneplan"),
        (Target::Cpu, Emit::C) => {
            let emitted = c::emit(entry, &plan()?);
            Product { header: Some(emitted.header), ..Product::new(emitted.source, "c") }
        }
        (Target::Device, Emit::Plan) => {
            Product::new(device::lower(entry, &request, &options, control)?, "device.laneplan")
        }
        (Target::Device, Emit::Timeline) => {
            let options = device::Options { timeline: Some(device::Timeline::MAX_TRACE_SPANS), ..options };
            let run = device::run(&Job::new(entry.clone(), &request, control)?, &options, control)?;
            let timeline = run.timeline.expect("it was asked for");
            Product::new(printed(|out| timeline.write_chrome_trace(out)), "timeline.json")
        }
        (Target::Device, Emit::C) => return Err(Failure::usage("Only the target `cpu` has C.")),
        (Target::Cpu, Emit::Timeline) => {
            return Err(Failure::usage("Only the target `device` has a timeline."));
        }
    };
    let size = product.text.len() as u64;
    if size > MAX_BYTES {
        let command =
            if emit == Emit::Timeline { "lane run --target device --trace" } else { "lane lower --output" };
        let size = bytes::show(size);
        return Err(Failure::run(format!(
            "The text takes {size}, too much for an editor. `{command}` writes it."
        )));
    }
    Ok(product)
}
