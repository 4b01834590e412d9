//! `lane check`: verdicts, statuses, and which files it looks at.

use crate::harness::{IMPORTER, LIBRARY, MIX, Project, Ran, fixed_mix, program};

#[test]
fn an_accepted_file_gets_one_line() {
    let healed = program("part := sum(indices(count: 9))\nreplay total := part * 2\nreturn total");
    let project = Project::new().with("healed.lane", healed).with("library.lane", LIBRARY);
    let ran = project.lane("check healed.lane").exits(0);
    assert_eq!(ran.stderr, "");
    ran.prints("accepted: 1 declaration checked, 1 producer healed, result lane replay\n");
    project
        .lane("check library.lane")
        .exits(0)
        .prints("accepted: 0 declarations checked, 0 producers healed\n");
}

#[test]
fn the_worst_file_sets_the_status_and_the_rest_are_still_checked() {
    let project =
        Project::new().with("good.lane", fixed_mix()).with("mix.lane", MIX).with("bad.lane", "func");
    project.lane("check mix.lane good.lane").exits(1).says("mix.lane: rejected: 1 error");
    project.lane("check bad.lane mix.lane").exits(2).says("mix.lane: rejected");
    let ran = project.lane("check gone.lane bad.lane good.lane").exits(3).says("bad.lane: malformed");
    assert!(ran.stdout.starts_with("good.lane: accepted"));
}

#[test]
fn folders_give_their_lane_files_once_and_in_order() {
    let names = ["src/b.lane", "src/a/z.lane", "src/.hidden/c.lane", "src/.#b.lane", "src/notes.txt"];
    let mut project = Project::new();
    for name in names {
        project = project.with(name, LIBRARY);
    }
    let ran = project.lane("check src ./src/b.lane").exits(0);
    let checked: Vec<_> = ran.stdout.lines().map(|line| line.split(':').next().unwrap()).collect();
    assert_eq!(checked, ["src/a/z.lane", "src/b.lane"]);
}

#[test]
fn a_folder_without_programs_is_an_error() {
    Project::new().with("src/notes.txt", "").lane("check src").exits(3).says("no .lane files under src");
}

#[test]
fn standard_input_finds_imports_in_the_working_folder() {
    let project = Project::new().with("lib/stats.lane", LIBRARY);
    project.lane_reading("check -", IMPORTER).exits(1).says("<stdin>:5:5").says("[ lib/stats.lane:3:12 ]");
}

#[test]
fn imports_are_relative_only_if_the_given_path_was() {
    let project = Project::new().with("app/main.lane", IMPORTER).with("app/lib/stats.lane", LIBRARY);
    let origin_path = |ran: Ran| {
        let chain = ran.json()["diagnostics"][0]["chain"].as_array().unwrap().clone();
        chain.iter().find(|link| link["role"] == "origin").unwrap()["path"].as_str().unwrap().to_owned()
    };
    assert_eq!(origin_path(project.lane("check --format json ./app/main.lane")), "app/lib/stats.lane");
    let absolute = Ran::from(project.command("check --format json").arg(project.path("app/main.lane")));
    assert_eq!(origin_path(absolute), project.path("app/lib/stats.lane").to_str().unwrap());
}

#[test]
fn an_error_in_a_shared_import_is_shown_once() {
    let project = Project::new().with("a.lane", IMPORTER).with("b.lane", IMPORTER);
    let ran = project.with("lib/stats.lane", LIBRARY.replace("(x)", "(y)")).lane("check .").exits(2);
    assert_eq!(ran.stderr.matches("error[unknown-name]").count(), 1);
    assert_eq!(ran.stderr.matches("malformed:").count(), 3);
}

#[test]
fn warnings_fail_only_when_denied() {
    let project =
        Project::new().with("spare.lane", program("spare := 1\nreturn 2")).with("good.lane", fixed_mix());
    project.lane("check spare.lane").exits(0).says("warning[unused-binding]");
    project.lane("check --deny-warnings spare.lane").exits(1).says("1 warning, with --deny-warnings");
    project.lane("check --deny-warnings good.lane").exits(0);
}

#[test]
fn usage_errors_are_not_mistaken_for_malformed_programs() {
    let project = Project::new();
    for words in ["", "check", "chekc a.lane", "check --format xml a.lane"] {
        project.lane(words).exits(3).prints("").says("--help");
    }
    assert!(project.lane("--help").exits(0).stdout.contains("Exit status"));
}
