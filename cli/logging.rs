//! Logs for those who debug `lane`. They go to standard error, and only if `LANE_LOG` asks for them.

use std::io;

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::console::Console;

const VARIABLE: &str = "LANE_LOG";

/// Installs the process's subscriber, if logs are asked for.
pub(crate) fn start(console: &mut Console) {
    let setting = std::env::var_os(VARIABLE).unwrap_or_default();
    let setting = setting.to_string_lossy();
    if setting.trim().is_empty() {
        return;
    }
    let Some(filter) = parse_filter(&setting) else {
        console.warning(format_args!(
            "{VARIABLE} is `{setting}`, so nothing is logged; give a level such as `debug`, or a list such as \
             `warn,lanekeeper_data=debug`"
        ));
        return;
    };
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(io::stderr)
        .with_span_events(FmtSpan::CLOSE)
        // A failed write would be reported on standard error too, which panics if that is a closed pipe.
        .log_internal_errors(false);
    tracing_subscriber::registry().with(lines).with(filter).init();
}

fn parse_filter(setting: &str) -> Option<Targets> {
    let directives: Vec<&str> = setting.split(',').map(str::trim).collect();
    // `Targets` takes any other word for the name of a target, so a mistyped level would silently log nothing.
    let is_directive = |text: &&str| text.contains('=') || text.parse::<LevelFilter>().is_ok();
    if !directives.iter().all(is_directive) {
        return None;
    }
    directives.join(",").parse().ok()
}
