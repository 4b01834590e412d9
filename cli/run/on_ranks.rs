//! `lane run --target mpi`, as one of its ranks sees it. Only rank 0 prints or writes.

use lanekeeper_backend::mpi::{self, RankPart, Ranks, Traffic, World};
use lanekeeper_backend::{Failure, Output, cpu};
use lanekeeper_base::spelling::counted;
use lanekeeper_data::{machine, mapping};

use super::timings::Timings;
use super::{Arguments, check_destinations, deliver};
use crate::console::{Console, WARNING, printable};
use crate::running::Running;
use crate::status::{CommandOutcome, Status};

pub(super) fn run(arguments: &Arguments, console: &mut Console) -> CommandOutcome {
    let world = World::start().expect("nothing else starts MPI");
    let ranks = Ranks::new(world.transport());
    let console = if ranks.rank == 0 { console } else { &mut Console::silent() };
    let (Ok(status) | Err(status)) = run_as(&ranks, arguments, console);
    Ok(ranks.broadcast(Some(status.max(console.status()))))
}

fn run_as(ranks: &Ranks, arguments: &Arguments, console: &mut Console) -> CommandOutcome {
    let mut timings = Timings::start();
    let running = check(ranks, arguments, console)?;
    timings.end_phase("check");
    warn_if_bound(arguments, console);
    let (part, outputs) = compute(ranks, arguments, &running, &mut timings)
        .map_err(|failure| running.report(&failure, console))?;
    console.warn_of_data(&part.job.warnings);
    if ranks.rank == 0 { deliver(arguments, &part.job, &outputs, timings, console) } else { Ok(Status::Fine) }
}

/// Open MPI binds each rank to one core by default, and a rank starts no more threads than it has cores.
fn warn_if_bound(arguments: &Arguments, console: &mut Console) {
    let workers = arguments.schedule.workers.map_or(1, usize::from);
    let usable = machine::usable_cores();
    if usable < workers && usable < machine::all_cores() {
        console.message(format_args!(
            "{WARNING}warning{WARNING:#}: rank 0 is bound to {}, so `--workers {workers}` runs on {}. Give `mpirun` \
             `--bind-to none`, or `--map-by slot:PE={workers}`.",
            counted(usable, "core"),
            counted(usable, "thread"),
        ));
    }
}

/// A program that rank 0 refuses is reported as on one machine. One that only another rank refuses fails the run.
fn check(ranks: &Ranks, arguments: &Arguments, console: &mut Console) -> CommandOutcome<Running> {
    let running = if ranks.count > 1 && arguments.program.file.as_os_str() == "-" {
        Err(console
            .error("only rank 0 has standard input; give the program as a file that every rank can read"))
    } else {
        Running::new(&arguments.program, &arguments.show, console)
    };
    let refused = "its copy of the program does not check, so it differs from rank 0's";
    let why = console.errors().first().map_or(refused, String::as_str);
    let agreed = ranks.agree(running.as_ref().map(|_| ()).map_err(|_| Failure::run(why)));
    let running = running?;
    agreed.map_err(|failure| running.report(&failure, console))?;
    Ok(running)
}

fn compute(
    ranks: &Ranks,
    arguments: &Arguments,
    running: &Running,
    timings: &mut Timings,
) -> Result<(RankPart, Vec<Output>), Failure> {
    // A launcher usually starts a rank for each core.
    let workers = arguments.schedule.workers.map_or(1, usize::from);
    let schedule = cpu::Schedule { workers, ..arguments.schedule.schedule() };
    let options = mpi::Options { schedule, plan: arguments.schedule.plan_options() };
    let part = mpi::open(ranks, running.entry.clone(), &running.request, options)?;
    ranks.agree(if ranks.rank == 0 { check_destinations(arguments, running, &part.job) } else { Ok(()) })?;
    timings.end_phase("open the inputs, and plan");
    let run = mpi::run(ranks, &part);
    ranks.agree(mapping::check_unchanged().map_err(Failure::from))?;
    let run = run?;
    let size = counted(ranks.count, "rank");
    timings.end_phase(&format!("compute ({size}, --workers {workers} --simd {})", schedule.simd));
    if arguments.timings {
        timings.add_tasks(&part.job.entry, &part.plan, run.timings);
        timings.notes = Some(notes(&part, run.traffic));
    }
    Ok((part, run.outputs))
}

fn notes(part: &RankPart, traffic: Traffic) -> String {
    const MAX_BOTTLENECKS: usize = 20;
    let (entry, bottlenecks) = (&part.job.entry, mpi::bottlenecks(part));
    let (bytes, rounds) = (counted(traffic.bytes, "byte"), counted(traffic.rounds, "round"));
    let mut lines = vec![format!("the ranks exchanged {bytes} in {rounds}")];
    for (node, why) in bottlenecks.iter().take(MAX_BOTTLENECKS) {
        let line = format!("does not scale: {}  {why}", entry.location(entry.checked[*node].site));
        lines.push(printable(&line).into_owned());
    }
    if let Some(more @ 1..) = bottlenecks.len().checked_sub(MAX_BOTTLENECKS) {
        lines.push(format!("does not scale: {more} more"));
    }
    lines.join("\n")
}
