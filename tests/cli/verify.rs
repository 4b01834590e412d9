//! `lane verify` and golden files. Broken engines are built here, around the real one.

use std::path::Path;

use insta::assert_snapshot;
use lanekeeper_backend::golden::{Golden, GoldenFile};
use lanekeeper_backend::target::Target;
use lanekeeper_backend::verify::{self, Conclusion, Verification};
use lanekeeper_backend::{Control, Job, Request};
use lanekeeper_ide::reports::{RunCommand, VerifyReport};
use serde_json::{Value, json};

use crate::harness::{Project, Ran, program};

const PAGE: &str = include_str!("../../docs/verify.md");
const VERSION_1: &str = include_str!("fixtures/every_operation.golden");

const CLASSES: &str = "package app
func main() Record[free Float, pinned Float, serial Float] {
    x := indices(count: 10001)
    _dead := gather(x, at: sum(x * x) + 0.5)
    loose := sum(x)
    doubled := loose * 2
    tree := sum(x, order: tree)
    strict := sum(x, order: oracle)
    return {free: doubled, pinned: tree * 2, serial: strict * 2}
}
";

const SCALED: &str = "package app
func model(x Column[Float]) Float {
    total := sum(x, order: tree)
    return total * 2
}
";

fn with_body(body: &str) -> Project {
    Project::new().with("a.lane", program(body))
}

#[track_caller]
fn shows(ran: Ran, text: &str) -> Ran {
    assert!(ran.stdout.contains(text), "expected {text:?} in:\n{}", ran.stdout);
    ran
}

/// Runs a printed command as a shell would.
#[cfg(unix)]
fn paste(project: &Project, command: &str) -> Ran {
    let script = format!("lane() {{ \"$0\" \"$@\"; }}; {command}");
    Ran::from(
        std::process::Command::new("sh")
            .args(["-c", &script, env!("CARGO_BIN_EXE_lane")])
            .current_dir(project.path("")),
    )
}

#[test]
fn only_the_approx_output_moves_and_its_first_live_binding_is_named() {
    let report = Project::new().with("a.lane", CLASSES).lane("verify a.lane --format json").exits(0).json();
    let [free, pinned, serial] = [0, 1, 2].map(|index| &report["outputs"][index]);
    assert!(free["patterns"].as_u64().unwrap() > 3 && free["ulps"].as_u64().unwrap() > 0, "{free}");
    assert_eq!(free["moved"]["binding"], "loose");
    assert_eq!(free["moved"]["place"]["line"], 5);
    assert_eq!(pinned["patterns"], 1);
    assert_eq!(serial["patterns"], 1);
    assert!(report["schedules"].as_u64().unwrap() >= 22);
    assert_eq!(report["oracle"], true);
    assert_eq!(report["immovable"], Value::Null);
}

#[cfg(unix)]
#[test]
fn pasted_commands_reproduce_the_difference() {
    let text =
        "package app\nfunc other(w Column[Float]) Column[Float] {\nreturn scan(source(count: 5000) * w)\n}\n";
    let project = Project::new().with("-it's $x.lane", text).with("my data.csv", "unit price\n0.3\n");
    let mut command = project.command("verify --format json --entry other --world 9 --tile 128 --memory 1M");
    let report =
        Ran::from(command.args(["--arg", "w=my data.csv:unit price", "--", "-it's $x.lane"])).exits(0).json();
    let moved = &report["outputs"][0]["moved"];
    assert_ne!(moved["bits"][0], moved["bits"][1]);
    for side in 0..2 {
        let ran = paste(&project, &format!("{} --format json", moved["commands"][side].as_str().unwrap()));
        assert_eq!(
            ran.exits(0).json()["outputs"][0]["bits"][moved["row"].as_u64().unwrap() as usize],
            moved["bits"][side]
        );
    }
}

#[cfg(unix)]
#[test]
fn a_run_that_fails_under_some_schedules_is_reported_as_that() {
    let project = with_body("return gather([5], at: sum([1e16, 1, -1e16, 1]))");
    let ran = shows(project.lane("verify a.lane").exits(4), "a.lane:3:8: The index in row 0");
    let commands = shows(ran, "The run fails under ").stdout;
    let statuses =
        commands.lines().filter(|line| line.starts_with("  lane ")).map(|line| paste(&project, line).status);
    assert_eq!(statuses.collect::<Vec<_>>(), [4, 0]);
    with_body("return gather([5], at: 1)")
        .lane("verify a.lane")
        .exits(4)
        .prints("")
        .says("The index in row 0");
}

#[test]
fn it_says_when_nothing_could_have_moved() {
    for (body, expected) in [
        ("return fsum(indices(count: 999))", json!("program")),
        ("return sum(integers(count: 999) / 8)", json!("data")),
        ("return sum([0.1, 0, 0.7])", json!("data")),
        ("return sum_by([0.1, 0.2, 0.3], key: [0, 1, 0], groups: 2)", json!("data")),
        ("return sum_by(0.1, key: [0, 0, 0, 0, 0, 0], groups: 1, order: blocks)", Value::Null),
        ("return sum([9007199254740992, 1, 1], order: tree)", Value::Null),
        ("return scan(indices(count: 999) + sum([1, 2, 3], order: tree), order: blocks)", Value::Null),
        ("return iterate(times: 2, from: [1, 2, 4], with: (c, t) => c / sum(c, order: tree))", Value::Null),
    ] {
        assert_eq!(
            with_body(body).lane("verify a.lane --format json").exits(0).json()["immovable"],
            expected,
            "{body}"
        );
    }
    shows(with_body("return sum([1, 2, 3])").lane("verify a.lane"), "Nothing could have moved");
}

#[test]
fn options_add_a_schedule_and_a_budget_leaves_out_those_that_do_not_fit() {
    let project = with_body("return sum(indices(count: 10000) * 3, order: tree)");
    let report =
        |options: &str| project.lane(&format!("verify a.lane --format json {options}")).exits(0).json();
    let usual = report("--workers 1")["schedules"].as_u64().unwrap();
    assert_eq!(report("--workers 999")["schedules"], usual + 1);
    let tight = report("--workers 1 --memory 4K");
    assert_eq!(tight["schedules"], usual - 2);
    assert_eq!(tight["over_budget"], 2);
    with_body("return range(count: 10000)").lane("verify a.lane --memory 1K").exits(4).says("budget");
    project.lane("verify a.lane --target oracle").exits(3);
}

#[test]
fn the_report_says_when_the_budget_has_no_room_for_the_oracle() {
    let project = with_body("return sum(range(count: 1024) * 3, order: oracle)");
    let report = project.lane("verify a.lane --memory 16383").exits(0).stdout;
    assert!(report.contains("The oracle was left out: it needs 16"), "{report}");
}

/// Verifies [`CLASSES`] on an engine that alters the named outputs and bindings under some schedules.
fn broken(names: &[&str], alter: impl Fn(Target, f64) -> f64) -> (Job, Verification) {
    let control = Control::default();
    let job = Job::new(lanekeeper_testing::entry(CLASSES), &Request::default(), &control).unwrap();
    let engine = |job: &Job, schedule: Target| {
        let mut outputs = schedule.run(job, &control)?;
        for output in outputs.iter_mut().filter(|output| names.contains(&&*output.name)) {
            output.elements = vec![alter(schedule, output.elements[0])].into();
        }
        Ok(outputs)
    };
    let report = verify::run_with(&job, Target::default(), &control, &engine).unwrap();
    (job, report)
}

fn human(verification: &Verification) -> String {
    let command = RunCommand::new(Path::new("a.lane"), "main", &Request::default());
    let mut text = Vec::new();
    VerifyReport { verification, golden: None, command }.write_human(&mut text).unwrap();
    String::from_utf8(text).unwrap()
}

#[test]
fn a_replay_output_that_depends_on_any_one_choice_is_caught() {
    type Choice = fn(Target) -> bool;
    let choices: [(&str, Choice); 5] = [
        (
            "--target device --workers 8 --seed 2",
            |schedule| matches!(schedule, Target::Device(device) if device.seed == 2),
        ),
        ("--workers 257", |schedule| matches!(schedule, Target::Cpu(cpu, _) if cpu.workers == 257)),
        ("--simd scalar", |schedule| matches!(schedule, Target::Cpu(cpu, _) if cpu.simd.name() == "scalar")),
        ("--tile 64", |schedule| matches!(schedule, Target::Cpu(cpu, _) if cpu.tile == 64)),
        ("--no-rewrites", |schedule| matches!(schedule, Target::Cpu(_, plan) if !plan.rewrite)),
    ];
    for (option, is_chosen) in choices {
        let (_, report) =
            broken(
                &["pinned", "tree"],
                |schedule, value| if is_chosen(schedule) { value.next_up() } else { value },
            );
        let finding = &report.findings[1];
        let text = human(&report);
        assert_eq!(report.conclusion(), Conclusion::Differs);
        assert_eq!(finding.patterns, 2);
        assert_eq!(finding.spread.ulps, 1);
        assert!(
            text.contains(option) && text.contains("diverge is `tree`") && text.contains("1 promise broken"),
            "{text}"
        );
    }
}

#[test]
fn an_exact_output_that_only_the_oracle_disputes_is_caught_and_never_stored() {
    let (job, report) = broken(
        &["serial"],
        |schedule, value| if schedule == Target::Oracle { value } else { value.next_up() },
    );
    assert_eq!(report.conclusion(), Conclusion::Differs);
    assert!(human(&report).contains("lane run a.lane --target oracle"));

    let path = Project::new();
    let pinned = lanekeeper_testing::entry(&program("return 1"));
    GoldenFile::open(&path.path("g"), true, &pinned, &Request::default())
        .unwrap()
        .settle(&job, &report)
        .unwrap();
    assert!(!path.path("g").exists());
}

#[test]
fn zeros_and_nans_are_told_apart_without_a_false_distance() {
    for (usual, odd, patterns, ulps, nan) in [
        (0.0, -0.0, 2, 0, false),
        (f64::NAN, -f64::NAN, 1, 0, false),
        (f64::NAN, 1.0, 2, 0, true),
        (1.0, f64::NAN, 2, 0, true),
        (5e-324, -5e-324, 2, 2, false),
        (f64::INFINITY, f64::NEG_INFINITY, 2, 0xffe << 52, false),
    ] {
        let (_, report) =
            broken(&["pinned"], |schedule, _| if schedule == Target::default() { usual } else { odd });
        let finding = &report.findings[1];
        assert_eq!((finding.patterns, finding.spread.ulps, finding.spread.nan), (patterns, ulps, nan));
    }
}

const COMPARE: &str = "verify a.lane --entry model --arg x=x.csv:x --golden g";

fn stored() -> Project {
    let project = Project::new().with("a.lane", SCALED).with("x.csv", "x\n0.5\n0.25\n0.25\n");
    project.lane(COMPARE).exits(3).says("g does not exist; add `--update`");
    project.lane(&format!("{COMPARE} --update")).exits(0);
    project
}

/// What comparing with the golden file prints. The count of schedules is left out, since the processor decides it.
#[track_caller]
fn comparison(project: &Project, status: i32) -> String {
    let printed = project.lane(COMPARE).exits(status).stdout;
    printed.lines().filter(|line| !line.contains("schedules")).map(|line| format!("{line}\n")).collect()
}

#[test]
fn a_mismatch_says_what_changed_and_by_how_much() {
    let project = stored().with("x.csv", "x\n0.5\n0.25\n0.2500000000000007\n");
    assert_snapshot!("other_input", comparison(&project, 5));
    let project = project.with("a.lane", SCALED.replace("* 2", "* 3"));
    assert_snapshot!("other_input_and_program", comparison(&project, 5));

    let project = stored().with("a.lane", SCALED.replace("* 2", "* x"));
    assert_snapshot!("other_length", comparison(&project, 5));
    let project = stored().with("a.lane", SCALED.replace("tree", "blocks"));
    assert_snapshot!("other_program_with_the_same_bits", comparison(&project, 0));

    let project = stored();
    let edited = project.read("g").replace("  0 2\n", "  0 2.0000000000000004\n");
    assert_snapshot!("edited_golden_file", comparison(&project.with("g", edited), 5));
}

#[test]
fn comments_layout_names_paths_and_line_ends_change_nothing() {
    let project = stored();
    let text = SCALED
        .replace("total", "t")
        .replace("    return", "// why\n_unused := 4 replay r := t * 2 return r }\n//");
    let windows = format!("\u{feff}{}", project.read("g").replace('\n', "\r\n"));
    let project = project
        .with("b/c.lane", text.replace("\n}\n", "\n"))
        .with("y.csv", "y\n.5\n2.5e-1\n0.250\n")
        .with("g", windows);
    shows(
        project.lane("verify b/c.lane --entry model --arg x=y.csv:y --golden g").exits(0),
        "The outputs match g.\n",
    );
}

#[test]
fn a_long_column_is_stored_small_and_a_change_in_any_row_is_found() {
    let body =
        |row: u32| format!("@bless x := source(count: 50000)\nreturn x + (range(count: 50000) == {row})");
    let project = with_body(&body(5));
    project.lane("verify a.lane --golden g --update").exits(0);
    assert!(project.read("g").len() < 2000);
    let ran =
        shows(project.lane("verify a.lane --golden g --world 2").exits(5), "the input (`world`) changed");
    shows(ran, "ulps in the rows that the file holds");
    shows(
        project.with("a.lane", program(&body(6))).lane("verify a.lane --golden g").exits(5),
        "by an unknown amount",
    );
}

#[test]
fn an_approx_output_is_refused_with_its_origin() {
    let project = with_body(
        "x := indices(count: 99)\nfirm := sum(x, order: tree)\nloose := sum(x)\nreturn firm + loose",
    );
    assert_snapshot!(project.transcript(&["verify a.lane --golden g --update"]));
    assert!(!project.path("g").exists());
}

#[test]
fn update_replaces_a_damaged_file_but_not_a_foreign_or_newer_one() {
    let good = stored().read("g");
    let mut messages = String::new();
    for (text, is_replaced) in [
        (good.replace("golden 2", "golden 3"), false),
        ("x\n1\n".to_owned(), false),
        (good.replace("output", "<<<<<<< ours\noutput"), true),
        (good.replace("  0 2", "  0 two"), true),
        (good.replace("input", &format!("{}\ninput", good.lines().nth(4).unwrap())), true),
    ] {
        let project = stored().with("g", &text);
        messages += &project.lane(COMPARE).exits(3).stderr;
        project.lane(&format!("{COMPARE} --update")).exits(if is_replaced { 0 } else { 3 });
        assert_eq!(&project.read("g"), if is_replaced { &good } else { &text });
    }
    assert_snapshot!(messages);
}

#[test]
fn a_file_of_version_1_still_matches_and_no_part_of_it_does() {
    let project = Project::new()
        .with("a.lane", include_str!("fixtures/every_operation.lane"))
        .with("sales.csv", "region,amount\nn,0.1\ns,0.2\nn,0.7\nn,1e-9\n")
        .with("g", VERSION_1);
    shows(
        project.lane("verify a.lane --entry model --arg scale=0.3 --golden g").exits(0),
        "The outputs match g.\n",
    );
    let whole = VERSION_1.trim_end().as_bytes();
    assert!((0..whole.len()).all(|length| Golden::read(&whole[..length]).is_err()));
}

#[test]
fn the_manuals_listing_and_file_are_what_its_program_gives() {
    let block = |start: &str| {
        let mut bodies = PAGE.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap().1);
        bodies.find(|body| body.starts_with(start)).unwrap()
    };
    let project = Project::new().with("a.lane", block("package"));
    project.lane("verify a.lane --entry model --arg scale=0.1 --golden g --update").exits(0);
    assert_eq!(project.read("g"), block("lanekeeper golden"));
    let listed = blake3::hash(block("output result 0").as_bytes());
    assert!(project.read("g").contains(&format!("program blake3:{listed}\n")));
}
