//! The `lane run` command, or the line of Python, that repeats one of the runs of a verification.

use std::path::Path;

use lanekeeper_backend::target::Target;
use lanekeeper_backend::{Request, cpu, device};
use lanekeeper_plan::planner;

/// What runs a job, still without a schedule.
#[derive(Clone, Debug)]
pub enum RunCommand {
    /// A `lane run` command, quoted for a POSIX shell.
    Shell(String),
    /// A call of the loaded function that has this name.
    Python(String),
}

impl RunCommand {
    pub fn new(file: &Path, entry: &str, request: &Request) -> Self {
        let file = file.to_string_lossy();
        let looks_like_an_option = file.starts_with('-') && file != "-";
        let mut words = vec![if looks_like_an_option { format!("./{file}") } else { file.into_owned() }];
        if entry != "main" {
            words.extend(["--entry".to_owned(), entry.to_owned()]);
        }
        for argument in &request.arguments {
            words.extend(["--arg".to_owned(), format!("{}={}", argument.name, argument.text)]);
        }
        if request.world != Request::default().world {
            words.extend(["--world".to_owned(), request.world.to_string()]);
        }
        // No path that could be opened holds a NUL, so there is none to refuse.
        let quoted = shlex::Quoter::new().allow_nul(true).join(words.iter().map(String::as_str));
        Self::Shell(format!("lane run {}", quoted.expect("only a NUL cannot be quoted")))
    }

    pub(super) fn under(&self, schedule: Target) -> String {
        match self {
            Self::Shell(command) => format!("{command} {}", options(schedule)),
            Self::Python(function) => {
                format!("with lk.schedule({}): {function}(...){}", keywords(schedule), remark(schedule))
            }
        }
    }
}

/// The arguments of `lk.schedule` that pick a schedule.
fn keywords(schedule: Target) -> String {
    match schedule {
        Target::Oracle => r#"target="oracle""#.to_owned(),
        Target::Cpu(cpu::Schedule { workers, simd, tile, .. }, _) => {
            let tile = if tile == cpu::Schedule::TILE { String::new() } else { format!(", tile={tile}") };
            format!(r#"workers={workers}, simd="{}"{tile}"#, simd.name())
        }
        Target::Device(options) => {
            format!(r#"target="device", workers={}, seed={}"#, options.cores, options.seed)
        }
    }
}

/// A comment for a schedule that `lk.schedule` cannot spell in full.
fn remark(schedule: Target) -> String {
    let is_spelled = match schedule {
        Target::Oracle => true,
        Target::Cpu(_, options) => options.rewrite,
        Target::Device(options) => options.rewrite && options.reduce_fan_in,
    };
    if is_spelled { String::new() } else { format!("  # in full, `lane run {}`", options(schedule)) }
}

/// The options that pick a schedule. What the machine would otherwise decide is always among them.
fn options(schedule: Target) -> String {
    match schedule {
        Target::Oracle => "--target oracle".to_owned(),
        Target::Cpu(schedule, options) => cpu_options(schedule, options),
        Target::Device(options) => device_options(options),
    }
}

fn cpu_options(schedule: cpu::Schedule, options: planner::Options) -> String {
    let mut words = format!("--workers {} --simd {}", schedule.workers, schedule.simd.name());
    if schedule.tile != cpu::Schedule::TILE {
        words += &format!(" --tile {}", schedule.tile);
    }
    if let Some(bytes) = options.memory {
        words += &format!(" --memory {bytes}");
    }
    if !options.rewrite {
        words += " --no-rewrites";
    }
    words
}

fn device_options(options: device::Options) -> String {
    let usual = device::Options::default();
    let mut words = format!("--target device --workers {} --seed {}", options.cores, options.seed);
    if options.memory != usual.memory {
        words += &format!(" --memory {}", options.memory);
    }
    if options.window != usual.window {
        words += &format!(" --window {}", options.window);
    }
    if !options.reduce_fan_in {
        words += " --no-fan-in-reduction";
    }
    if !options.rewrite {
        words += " --no-rewrites";
    }
    words
}
