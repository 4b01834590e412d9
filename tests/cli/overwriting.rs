//! The files that no command may replace, and inputs that another program replaces during a run.

use std::fs;

use lanekeeper_data::Named;

use crate::harness::{Project, program};

const IMPORTER: &str = "package app
import \"lib.lane\"
func total(y Column[Float]) Float {
    return fsum(lib.load() + y)
}
";
const LIBRARY: &str =
    "package lib\nfunc load() Column[Float] {\n    return source(file: \"in.csv\", column: \"x\")\n}\n";
const TABLE: &str = "x\n1\n2\n";

fn project() -> Project {
    Project::new()
        .with("a.lane", IMPORTER)
        .with("lib.lane", LIBRARY)
        .with("in.csv", TABLE)
        .with("arg.csv", TABLE)
        .with("folder/other", "")
}

fn write_array(project: &Project, name: &str, elements: &[f64]) {
    lanekeeper_data::write(&project.path(name), &[Named { name: "x", elements, width: 1, key: None }])
        .unwrap();
}

#[test]
fn a_result_never_replaces_a_table_that_the_program_reads() {
    let project = project();
    let absolute = project.path("in.csv");
    for path in ["in.csv", "./arg.csv", "folder/../in.csv", absolute.to_str().unwrap()] {
        project
            .lane(&format!("run a.lane --entry total --arg y=arg.csv:x -o {path}"))
            .exits(3)
            .says("an input of the program");
    }
    assert_eq!([project.read("in.csv"), project.read("arg.csv")], [TABLE, TABLE]);
    project.lane("run a.lane --entry total --arg y=1 -o arg.csv").exits(0);
    assert_eq!(project.read("arg.csv"), "result\n5.0\n");
}

#[cfg(unix)]
#[test]
fn no_way_of_writing_reaches_any_input_through_a_link() {
    type Link = fn(std::path::PathBuf, std::path::PathBuf) -> std::io::Result<()>;
    let links: [Link; 2] = [std::os::unix::fs::symlink, fs::hard_link];
    let inputs = [
        ("a.lane", "the program itself"),
        ("lib.lane", "a file that the program imports"),
        ("in.csv", "an input of the program"),
        ("arg.csv", "an input of the program"),
    ];
    let commands = [
        ("run a.lane -o out.csv", "out.csv"),
        ("run a.lane -o out.npy", "out.npy"),
        ("run a.lane -o folder", "folder/result.npy"),
        ("run a.lane --target device --trace out.json", "out.json"),
        ("verify a.lane --golden out.golden --update", "out.golden"),
        ("lower a.lane --target device -o out.txt", "out.txt"),
    ];
    for link in links {
        for (input, cause) in inputs {
            let project = project();
            let before = project.read(input);
            for (command, written) in commands {
                link(project.path(input), project.path(written)).unwrap();
                project
                    .lane(&format!("{command} --entry total --arg y=arg.csv:x"))
                    .exits(3)
                    .says(written)
                    .says(cause);
                assert_eq!(project.read(written), before);
            }
        }
    }
}

#[test]
fn an_array_may_be_replaced_by_its_next_state_and_by_nothing_else() {
    let step = program("return source(file: \"state/result.npy\") * 2").replace("Float", "Column[Float]");
    let project = Project::new().with("a.lane", step).with("state/other", "");
    write_array(&project, "state/result.npy", &[1.0, 3.0]);
    project.lane("run a.lane -o state/result.npy").exits(0);
    project.lane("run a.lane -o state --format json").exits(0);
    project.lane("lower a.lane -o state/result.npy").exits(3).says("an input of the program");
    project.lane("run a.lane").exits(0).prints("8\n24\n");
}

#[test]
fn a_header_is_replaced_only_if_a_release_wrote_it() {
    const LOWER: &str = "lower a.lane --entry total --emit c -o mine.c";
    let released = include_str!("fixtures/regions.h");
    for by_hand in ["int mine(void);\n".to_owned(), format!("int mine(void);\n{released}")] {
        let project = project().with("mine.h", &by_hand);
        project.lane(LOWER).exits(3).says("cannot write the header mine.h: `lane` did not write");
        assert_eq!(project.read("mine.h"), by_hand);
        assert!(!project.path("mine.c").exists());
    }
    for replaceable in [released, &released.replace('\n', "\r\n"), ""] {
        let project = project().with("mine.h", replaceable);
        project.lane(LOWER).exits(0);
        assert!(project.read("mine.h").contains("lane_app_total"));
        // This time the header is today's.
        project.lane(LOWER).exits(0);
    }
}

/// The command line maps its arrays, and `/proc` tells when it has.
#[cfg(target_os = "linux")]
mod during_a_run {
    use std::io::Write;
    use std::process::{Child, Command, Stdio};
    use std::time::{Duration, SystemTime};

    use super::*;

    fn with_array(body: &str) -> Project {
        let project =
            Project::new().with("a.lane", program(&format!("x := source(file: \"x.npy\")\n{body}")));
        write_array(&project, "x.npy", &vec![0.5; 100_000]);
        project
    }

    fn start_and_wait_for_the_map(project: &Project, words: &str) -> Child {
        let mut child = project.command(words).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        while !fs::read_to_string(format!("/proc/{}/maps", child.id())).unwrap().contains("x.npy") {
            assert_eq!(child.try_wait().unwrap(), None);
            std::thread::sleep(Duration::from_millis(2));
        }
        child
    }

    #[track_caller]
    fn fails_for_the_change(child: Child) {
        let output = child.wait_with_output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(4), "{message}");
        assert_eq!(message.matches("x.npy changed while it was being read").count(), 1, "{message}");
        assert!(output.stdout.is_empty());
    }

    /// The run cannot end until the test reads its trace from a named pipe.
    fn start_a_held_run(project: &Project) -> Child {
        assert!(Command::new("mkfifo").arg(project.path("trace.json")).status().unwrap().success());
        start_and_wait_for_the_map(project, "run a.lane --target device --trace trace.json")
    }

    #[test]
    fn an_array_that_is_cut_short_fails_the_run() {
        let project = with_array("return iterate(times: 2000000000, from: 0, with: (c, t) => sum(x + t))");
        let child = start_and_wait_for_the_map(&project, "run a.lane --workers 2");
        fs::File::create(project.path("x.npy")).unwrap();
        fails_for_the_change(child);
    }

    #[test]
    fn an_array_that_is_rewritten_in_place_fails_the_run() {
        let project = with_array("return fsum(x)");
        let mut file = fs::File::options().write(true).open(project.path("x.npy")).unwrap();
        // A coarse clock could otherwise give both writes the same time.
        file.set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
        let child = start_a_held_run(&project);
        file.write_all(&fs::read(project.path("x.npy")).unwrap()).unwrap();
        fs::read(project.path("trace.json")).unwrap();
        fails_for_the_change(child);
    }

    #[test]
    fn an_array_that_another_is_renamed_over_is_read_whole() {
        let project = with_array("return fsum(x)");
        let child = start_a_held_run(&project);
        write_array(&project, "x.npy", &[7.0]);
        fs::read(project.path("trace.json")).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(0));
        assert_eq!(output.stdout, b"50000\n");
    }
}
