//! `lane run --target mpi` under Open MPI's `mpirun`, with all ranks on this machine.

#[allow(dead_code)]
#[path = "cli/harness.rs"]
mod harness;

use std::collections::HashSet;
use std::io::Read;
use std::process::{Command, Stdio};
use std::time::Duration;

use harness::{Project, Ran, program};
use lanekeeper_testing::{Style, runnable_program};
use serde_json::Value;

const LANE: &str = env!("CARGO_BIN_EXE_lane");
const RANK_COUNTS: [usize; 4] = [1, 2, 3, 5];

/// Some ranks that start in one folder of the project.
struct RankGroup<'a> {
    ranks: usize,
    folder: &'a str,
}

/// Starts `lane run` with these words on each group of ranks. A hang ends in a time-out, with another status.
fn mpirun(project: &Project, groups: &[RankGroup], words: &str) -> Command {
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/mpirun-here"));
    command.args(["--timeout", "120"]).current_dir(project.path("")).stdin(Stdio::null());
    for (index, RankGroup { ranks, folder }) in groups.iter().enumerate() {
        if index > 0 {
            command.arg(":");
        }
        command.args(["-n", &ranks.to_string(), "--wdir"]);
        command
            .arg(project.path(folder))
            .args([LANE, "run", "--target", "mpi"])
            .args(words.split_whitespace());
    }
    command
}

fn on_ranks(project: &Project, ranks: usize, words: &str) -> Ran {
    Ran::from(&mut mpirun(project, &[RankGroup { ranks, folder: "" }], words))
}

/// Ranks 0 and 1 run in `a`, and rank 2 in `b`.
fn in_two_folders(project: &Project, words: &str) -> Ran {
    let groups = [RankGroup { ranks: 2, folder: "a" }, RankGroup { ranks: 1, folder: "b" }];
    Ran::from(&mut mpirun(project, &groups, words))
}

#[track_caller]
fn fails_once(ran: Ran, message: &str) {
    let ran = ran.exits(4).prints("").says(message);
    assert_eq!(ran.stderr.matches("error").count(), 1, "{}", ran.stderr);
}

/// Returns how many outputs it compared.
fn assert_pinned_bits_match_the_cpu(project: &Project, words: &str) -> usize {
    let pinned = |ran: Ran| -> Vec<Value> {
        let outputs = ran.exits(0).json()["outputs"].as_array().unwrap().clone();
        outputs.into_iter().filter(|output| output["class"] != "approx").collect()
    };
    let expected = pinned(project.lane(&format!("run {words} --format json")));
    for ranks in RANK_COUNTS {
        let words = format!("{words} --format json --workers {}", 1 + ranks % 3);
        assert_eq!(pinned(on_ranks(project, ranks, &words)), expected, "{words} on {ranks} ranks");
    }
    expected.len()
}

#[test]
fn a_rank_that_is_bound_to_fewer_cores_than_its_workers_warns() {
    let project = Project::new().with("main.lane", program("return fsum(indices(count: 1000))"));
    let bound = |workers: &str| {
        let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/mpirun-here"));
        command.args(["--timeout", "120", "-n", "1", "taskset", "-c", "0", LANE]);
        command.args(["run", "main.lane", "--target", "mpi", "--workers", workers]);
        Ran::from(command.current_dir(project.path("")).stdin(Stdio::null())).exits(0)
    };
    bound("2").says("rank 0 is bound to 1 core").says("--bind-to none");
    assert_eq!(bound("1").stderr, "");
}

#[test]
fn the_examples_keep_their_bits() {
    let project = Project::new();
    let mut compared = 0;
    std::os::unix::fs::symlink(concat!(env!("CARGO_MANIFEST_DIR"), "/examples"), project.path("examples"))
        .unwrap();
    for example in "attention conjugate_gradient four_numbers heat kmeans least_squares risk_report rolling \
         monte_carlo sales_by_region top_supplier tpch_q1 tpch_q15 two_files"
        .split(' ')
    {
        compared += assert_pinned_bits_match_the_cpu(&project, &format!("examples/{example}.lane"));
    }
    assert!(compared >= 8, "{compared}");
}

#[test]
fn random_programs_keep_their_bits() {
    let mut compared = 0;
    for (seed, rows) in (0..).zip([3, 64, 130, 1000, 4097, 70_000, 200, 777]) {
        let project =
            Project::new().with("p.lane", runnable_program(seed, Style { rows, ..Style::default() }));
        compared += assert_pinned_bits_match_the_cpu(&project, "p.lane");
    }
    assert!(compared >= 8, "{compared}");
}

/// Writes `x.npy`, whose sum depends on its order, and `keys.npy`, which holds 0 to 6.
fn with_columns(mut project: Project, folder: &str, rows: usize) -> Project {
    for (name, column) in [("x", "1 / (i + 0.1)"), ("keys", "i - 7 * floor(i / 7)")] {
        let body = format!("i := range(count: {rows})\nreturn {column}");
        project =
            project.with(&format!("{folder}/make.lane"), program(&body).replace("Float", "Column[Float]"));
        project.lane(&format!("run {folder}/make.lane --output {folder}/{name}.npy")).exits(0);
    }
    project
}

const TOTAL: &str = "package p
func totals(x Column[Float], keys Column[Float]) Record[free Float, blocks Float, tree Float, by Column[Float]] {
    return {
        free: sum(x),
        blocks: sum(x, order: blocks),
        tree: sum(x, order: tree),
        by: sum_by(x, key: keys, groups: 7, order: blocks),
    }
}
";
const TOTAL_WORDS: &str = "p.lane --entry totals --arg x=x.npy --arg keys=keys.npy";

#[test]
fn a_free_sum_of_a_file_moves_with_the_ranks_and_the_pinned_ones_do_not() {
    let project = with_columns(Project::new().with("p.lane", TOTAL), ".", 200_001);
    assert_eq!(assert_pinned_bits_match_the_cpu(&project, TOTAL_WORDS), 3);
    let free = |ranks| {
        on_ranks(&project, ranks, &format!("{TOTAL_WORDS} --format json")).json()["outputs"][0].to_string()
    };
    assert!(HashSet::from(RANK_COUNTS.map(free)).len() > 1);
}

#[test]
fn timings_name_the_traffic_and_what_does_not_scale() {
    let project = with_columns(Project::new().with("p.lane", TOTAL), ".", 1000);
    let ran = on_ranks(&project, 3, &format!("{TOTAL_WORDS} --timings")).exits(0).says("the ranks exchanged");
    let ran = ran.says("does not scale: p.lane:5:17  fold_replay hands its totals from rank to rank");
    assert!(!ran.stderr.contains("does not scale: p.lane:6"), "{}", ran.stderr);
}

#[test]
fn a_doubt_about_the_data_is_reported_once() {
    let body = "return fsum(source(file: \"t.csv\", column: \"x\"))";
    let project = Project::new().with("p.lane", program(body)).with("t.csv", "k,x\na,1\n#b,2\n");
    let ran = on_ranks(&project, 3, "p.lane").exits(0).prints("3\n");
    assert_eq!(ran.stderr.matches("starts with `#`").count(), 1, "{}", ran.stderr);
}

#[test]
fn a_bad_key_on_a_later_rank_is_reported_as_on_one_machine() {
    let body =
        "i := range(count: 1000)\nreturn sum(sum_by(i, key: floor(i / 100), groups: 9, order: blocks))";
    let project = Project::new().with("p.lane", program(body));
    fails_once(on_ranks(&project, 3, "p.lane"), &project.lane("run p.lane").exits(4).says("900").stderr);
}

#[test]
fn a_file_that_one_rank_lacks_or_has_otherwise_ends_them_all() {
    let project = with_columns(Project::new().with("a/p.lane", TOTAL).with("b/p.lane", TOTAL), "a", 1000);
    fails_once(in_two_folders(&project, TOTAL_WORDS), "on rank 2: ");
    let project = with_columns(project, "b", 999);
    fails_once(in_two_folders(&project, TOTAL_WORDS), "rank 2 ");
    in_two_folders(&with_columns(project, "b", 1000), TOTAL_WORDS).exits(0);
}

#[test]
fn a_checksum_covers_the_rows_that_each_rank_really_reads() {
    let text = program("x := source(file: \"x.npy\")\nreplay total := sum(x)\nreturn total");
    let project = with_columns(Project::new().with("a/p.lane", text), "a", 1000);
    project.lane("bless a/p.lane").exits(0);
    let blessed = project.read("a/p.lane");
    let mut column = std::fs::read(project.path("a/x.npy")).unwrap();
    let project = project.with("b/p.lane", blessed).with("b/x.npy", &column);
    in_two_folders(&project, "p.lane").exits(0);
    *column.last_mut().unwrap() ^= 1;
    let changed = project.with("b/x.npy", column);
    fails_once(in_two_folders(&changed, "p.lane"), "has changed since it was blessed");
}

#[test]
fn a_keys_checksum_covers_its_labels() {
    let text = program("k := source(file: \"t.csv\", column: \"k\", as: key)\nexact n := fsum(k)\nreturn n");
    let table = format!("k\n{}", "east\nwest\n".repeat(200));
    let project = Project::new().with("a/p.lane", text).with("a/t.csv", &table);
    project.lane("bless a/p.lane").exits(0);
    let blessed = project.read("a/p.lane");
    let project = project.with("b/p.lane", blessed).with("b/t.csv", &table);
    in_two_folders(&project, "p.lane").exits(0).prints("200\n");
    let renamed = table.replace("east", "north");
    let project = project.with("a/t.csv", &renamed).with("b/t.csv", &renamed);
    fails_once(in_two_folders(&project, "p.lane"), "has changed since it was blessed");
}

#[test]
fn ranks_agree_on_the_labels_of_a_table() {
    let body = "@bless t := table(file: \"t.csv\")
        k := key(t.region, t.month)
        exact totals := fsum(t.x, key: k, where: t.region != \"east\")
        exact again := fsum(lookup(totals, at: k), key: t.month)
        return again";
    // The last region occurs only in the last rank's rows.
    let region = |row: usize| if row == 999 { "far" } else { ["west", "east"][row % 2] };
    let rows = (0..1000).map(|row| format!("{},{},0.{row}1\n", region(row), row % 12));
    let table = format!("region,month,x\n{}", rows.collect::<String>());
    let project = Project::new().with("a/p.lane", program(body)).with("a/t.csv", &table);
    assert_eq!(assert_pinned_bits_match_the_cpu(&project, "a/p.lane"), 1);
    let project = project.with("b/p.lane", program(body)).with("b/t.csv", table.replace("far", "for"));
    fails_once(in_two_folders(&project, "p.lane"), "rank 2 differs from rank 0 in its data files' labels");
}

#[test]
fn ranks_with_different_programs_refuse_to_start() {
    let project = Project::new().with("a/p.lane", program("return 1")).with("b/p.lane", program("return 2"));
    fails_once(in_two_folders(&project, "p.lane"), "rank 2 differs from rank 0 in its program");
    fails_once(in_two_folders(&project.with("b/p.lane", program("return")), "p.lane"), "on rank 2: ");
}

#[test]
fn a_rejected_program_is_reported_once_with_its_usual_status() {
    let project = Project::new().with("p.lane", harness::MIX);
    assert_eq!(on_ranks(&project, 3, "p.lane").exits(1).stderr.matches("class-violation").count(), 1);
}

#[test]
#[cfg(target_os = "linux")]
fn a_killed_rank_ends_the_job_and_leaves_the_old_output() {
    let body = "return iterate(times: 1000000000, from: 1, with: (x, t) => fsum(x / (range(count: 100000) + t + 1)))";
    let project = Project::new().with("p.lane", program(body)).with("out/x.npy", "old");
    let mut job = mpirun(&project, &[RankGroup { ranks: 3, folder: "" }], "p.lane --output out/x.npy")
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let last_rank = loop {
        std::thread::sleep(Duration::from_millis(500));
        assert_eq!(job.try_wait().unwrap(), None);
        let ranks = std::fs::read_to_string(format!("/proc/{0}/task/{0}/children", job.id())).unwrap();
        if let Some(rank) = ranks.split_whitespace().nth(2) {
            break rank.to_owned();
        }
    };
    std::thread::sleep(Duration::from_secs(1));
    assert!(Command::new("sh").args(["-c", &format!("kill -KILL {last_rank}")]).status().unwrap().success());
    let mut report = String::new();
    job.stderr.take().unwrap().read_to_string(&mut report).unwrap();
    assert_eq!(job.wait().unwrap().code(), Some(128 + 9), "{report}");
    assert_eq!(project.read("out/x.npy"), "old");
    assert_eq!(project.path("out").read_dir().unwrap().count(), 1);
}
