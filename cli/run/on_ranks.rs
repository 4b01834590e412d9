//! `lane run --target mpi`, as one of its ranks sees it. Only rank 0 prints or writes.

use lanekeeper_backend::mpi::{self, RankPart, Ranks, Traffic, World};
use lanekeeper_backend::{Failure, Output, cpu};
use lanekeeper_base::spelling::counted;
use lanekeeper_data::{machine, mapping};
use lanekeeper_ide::reports::message_from_rank;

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
    let part = open(ranks, arguments, &running).map_err(|failure| running.report(&failure, console))?;
    check_destinations_on_rank_zero(ranks, arguments, &running, &part, console)?;
    timings.end_phase("open the inputs, and plan");
    let outputs = compute(ranks, arguments, &part, &mut timings)
        .map_err(|failure| running.report(&failure, console))?;
    console.warn_of_data(&part.job.warnings);
    if ranks.rank == 0 { deliver(arguments, &outputs, timings, console) } else { Ok(Status::Fine) }
}

/// A launcher usually starts a rank for each core, so each has one worker unless the user says otherwise.
fn schedule(arguments: &Arguments) -> cpu::Schedule {
    let workers = arguments.schedule.workers.map_or(1, usize::from);
    cpu::Schedule { workers, ..arguments.schedule.schedule() }
}

/// Open MPI binds each rank to one core by default, and a rank starts no more threads than it has cores.
fn warn_if_bound(arguments: &Arguments, console: &mut Console) {
    let workers = schedule(arguments).workers;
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
        Running::new(&arguments.program, &arguments.schedule, &arguments.show, console)
    };
    let refused = "its copy of the program does not check, so it differs from rank 0's";
    let why = console.errors().first().map_or(refused, String::as_str);
    let first_refusal = ranks.first(running.is_err().then(|| why.to_owned()));
    let running = running?;
    match first_refusal {
        Some((why, rank)) => Err(console.error(message_from_rank(rank, &why)).max(Status::RunFailed)),
        None => Ok(running),
    }
}

fn open(ranks: &Ranks, arguments: &Arguments, running: &Running) -> Result<RankPart, Failure> {
    let options = mpi::Options { schedule: schedule(arguments), plan: arguments.schedule.plan_options() };
    mpi::open(ranks, running.entry.clone(), &running.request, options)
}

/// Only rank 0 writes, so only it looks at the destinations. If it refuses one, all ranks stop.
fn check_destinations_on_rank_zero(
    ranks: &Ranks,
    arguments: &Arguments,
    running: &Running,
    part: &RankPart,
    console: &mut Console,
) -> CommandOutcome<()> {
    let mut outcome = Ok(());
    if ranks.rank == 0 {
        outcome = check_destinations(arguments, running, &part.job)
            .map_err(|error| running.report_error(&error, console));
    }
    ranks.broadcast(Some(outcome))
}

fn compute(
    ranks: &Ranks,
    arguments: &Arguments,
    part: &RankPart,
    timings: &mut Timings,
) -> Result<Vec<Output>, Failure> {
    let run = mpi::run(ranks, part);
    // An input that changed meanwhile spoils a result, and is the likely cause of a failure.
    ranks.agree(mapping::check_unchanged().map_err(Failure::from))?;
    let run = run?;
    let size = counted(ranks.count, "rank");
    let cpu::Schedule { workers, simd, .. } = schedule(arguments);
    timings.end_phase(&format!("compute ({size}, --workers {workers} --simd {simd})"));
    if arguments.timings {
        timings.add_tasks(&part.job.entry, &part.plan, run.timings);
        timings.notes = Some(notes(part, run.traffic));
    }
    Ok(run.outputs)
}

/// Says what the ranks exchanged, and which operations gain nothing from more ranks.
fn notes(part: &RankPart, traffic: Traffic) -> String {
    const MAX_BOTTLENECKS: usize = 20;
    let entry = &part.job.entry;
    let bottlenecks = mpi::bottlenecks(part);
    let bytes = counted(traffic.bytes, "byte");
    let rounds = counted(traffic.rounds, "round");
    let mut lines = vec![format!("the ranks exchanged {bytes} in {rounds}")];
    for (node, why) in bottlenecks.iter().take(MAX_BOTTLENECKS) {
        let line = format!("does not scale: {}  {why}", entry.location(entry.checked[*node].site));
        lines.push(printable(&line).into_owned());
    }
    if bottlenecks.len() > MAX_BOTTLENECKS {
        lines.push(format!("does not scale: {} more", bottlenecks.len() - MAX_BOTTLENECKS));
    }
    lines.join("\n")
}
