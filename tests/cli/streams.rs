//! Colour, and output that has nowhere to go.

use crate::harness::{MIX, Project, Ran, fixed_mix};

#[test]
fn colour_follows_the_flag_and_then_the_environment() {
    let project = Project::new().with("mix.lane", MIX);
    let is_coloured = |flags: &str, variables: &[&str]| {
        let mut command = project.command(&format!("check mix.lane {flags}"));
        Ran::from(command.envs(variables.iter().map(|name| (name, "1")))).stderr.contains('\u{1b}')
    };
    assert!(!is_coloured("", &[]));
    assert!(is_coloured("", &["CLICOLOR_FORCE"]));
    assert!(!is_coloured("", &["CLICOLOR_FORCE", "NO_COLOR"]));
    assert!(is_coloured("--color always", &["NO_COLOR"]));
    assert!(!is_coloured("--color never", &["CLICOLOR_FORCE"]));
}

#[test]
fn a_closed_pipe_changes_no_status() {
    let project = Project::new().with("mix.lane", MIX).with("good.lane", fixed_mix());
    let commands = [
        ("check .", 1),
        ("check --format json .", 1),
        ("dot mix.lane", 1),
        ("lower good.lane", 0),
        ("fix --diff .", 0),
        ("explain", 0),
        ("--help", 0),
    ];
    for (words, status) in commands {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        Ran::from(project.command(words).stdout(writer.try_clone().unwrap()).stderr(writer)).exits(status);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let project = Project::new().with("good.lane", fixed_mix());
    Ran::from(project.command("lower good.lane").stdout(full))
        .exits(3)
        .says("cannot write to standard output: no space left");
}
