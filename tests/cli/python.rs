//! `lane check` and `lane fix` on Python files and on folders that hold them.

use lanekeeper_analysis::Code;
use serde_json::{Value, json};

use crate::harness::{MIX, Project, Ran};

/// Rejected: the demand on line 5 depends on the product on line 4.
const RISK: &str = "\
import numpy as np

def risk(returns, weights):
    pnl = np.dot(returns, weights)
    return 2 * pnl  # lane: replay
";

const STEADY: &str = "def double(x):\n    return 2 * x  # lane: replay\n";
const PLAIN: &str = "size = 1\n";

/// A function whose result moves, for other files to import.
const MOVING: &str = "import numpy as np\n\ndef total(x):\n    return np.dot(x, x)\n";

/// A file that demands the result of `call`, which `import` brings in.
fn demanding(import: &str, call: &str) -> String {
    format!("{import}\n\ndef report(x):\n    return {call}(x)  # lane: replay\n")
}

fn reports(ran: &Ran) -> Vec<Value> {
    ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn checked_paths(ran: &Ran) -> Vec<String> {
    reports(ran).iter().map(|report| report["path"].as_str().unwrap().replace('\\', "/")).collect()
}

fn codes(report: &Value) -> Vec<&str> {
    report["diagnostics"].as_array().unwrap().iter().map(|found| found["code"].as_str().unwrap()).collect()
}

fn origin(diagnostic: &Value) -> &Value {
    diagnostic["chain"].as_array().unwrap().iter().find(|link| link["role"] == "origin").unwrap()
}

#[test]
fn each_page_shows_its_diagnostic_and_then_clean_python() {
    use Code::{
        BadContract, ClassViolation, DataRace, SyntaxError, UncheckedDemand, UnstableDecision, UnstableOrder,
    };
    let in_python = [
        ClassViolation,
        UnstableDecision,
        UncheckedDemand,
        UnstableOrder,
        DataRace,
        BadContract,
        SyntaxError,
    ];
    for code in in_python {
        let mut found = Vec::new();
        for example in code.page().split("```python\n").skip(1).map(|rest| rest.split("```").next().unwrap())
        {
            let report = Project::new().with("page.py", example).lane("check --format json page.py").json();
            found.push(codes(&report).join(" "));
        }
        assert_eq!(found, [code.name(), ""]);
    }
}

#[test]
fn people_get_the_chain_and_no_claim_of_proof() {
    let project = Project::new().with("risk.py", RISK).with("steady.py", STEADY);
    let commands = ["check risk.py", "check --format short risk.py", "check steady.py"];
    insta::assert_snapshot!(project.transcript(&commands));
}

#[test]
fn json_and_sarif_have_the_causes() {
    let project = Project::new().with("risk.py", RISK).with("mix.lane", MIX);
    let report = project.lane("check --format json risk.py").exits(1).json();
    let diagnostic = &report["diagnostics"][0];
    assert_eq!(diagnostic["causes"], json!(["workers", "cpu"]));
    assert_eq!((&diagnostic["line"], &origin(diagnostic)["line"]), (&json!(5), &json!(4)));
    let log = project.lane("check --format sarif risk.py").exits(1).json();
    assert_eq!(log["runs"][0]["results"][0]["properties"]["causes"], diagnostic["causes"]);
    assert_eq!(project.lane("check --format json mix.lane").json()["diagnostics"][0].get("causes"), None);
}

#[test]
fn a_folder_gives_the_files_with_contracts_or_all_of_the_projects_own() {
    let project = Project::new()
        .with(".git/HEAD", "")
        .with(".gitignore", "build/\nscratch_*.py\n")
        .with("app/a.py", STEADY)
        .with("app/b.lane", "package b\n")
        .with("app/plain.py", "text = '# lane: replay'\n")
        .with("app/scratch_1.py", RISK)
        .with("app/build/.gitignore", "*\n")
        .with("app/build/c.lane", "package c\n")
        .with("app/build/lib/copy.py", STEADY)
        .with("app/env/pyvenv.cfg", "")
        .with("app/env/installed.py", RISK)
        .with("app/conda/conda-meta/history", "")
        .with("app/conda/installed.py", RISK);
    let checked =
        |words: &str| checked_paths(&project.lane(&format!("check --format json {words}")).exits(0));
    assert_eq!(checked("app"), ["app/a.py", "app/b.lane", "app/build/c.lane"]);
    assert_eq!(checked("--python app"), ["app/a.py", "app/b.lane", "app/build/c.lane", "app/plain.py"]);
    assert_eq!(checked("app/build/lib"), ["app/build/lib/copy.py"]);
    project.lane("check app/env").exits(1);
    project.lane("check app/scratch_1.py").exits(1);
}

#[test]
fn a_folder_without_contracts_names_the_flag() {
    let project = Project::new().with("plain.py", PLAIN);
    project.lane("check .").exits(3).says("--python takes them all");
    project.lane("check --python .").exits(0);
}

#[cfg(unix)]
#[test]
fn an_unreadable_file_is_passed_over_unless_all_are_asked_for() {
    let project = Project::new().with("steady.py", STEADY);
    std::os::unix::fs::symlink("missing", project.path("dangling.py")).unwrap();
    project.lane("check .").exits(0);
    let ran = project.lane("check --python --format json .").exits(3).says("cannot read ./dangling.py");
    assert_eq!(checked_paths(&ran), ["./steady.py"]);
}

#[test]
fn imports_are_followed_into_the_projects_own_modules() {
    let cases = [
        ("scripts/beside.py", "import helper", "helper.total", "scripts/helper.py"),
        ("scripts/spaced.py", "from tools.sums import total", "total", "scripts/tools/sums.py"),
        ("scripts/rooted.py", "import shop.sums", "shop.sums.total", "src/shop/sums.py"),
        ("src/shop/near.py", "from . import sums", "sums.total", "src/shop/sums.py"),
        ("src/shop/inner/up.py", "from ..sums import total", "total", "src/shop/sums.py"),
        ("src/shop/inner/whole.py", "from shop import total", "total", "src/shop/sums.py"),
    ];
    let mut project = Project::new()
        .with("pyproject.toml", "")
        .with("scripts/helper.py", MOVING)
        .with("scripts/tools/sums.py", MOVING)
        .with("src/shop/__init__.py", "from . import near\nfrom .sums import total\n")
        .with("src/shop/inner/__init__.py", "")
        // The package's modules must not take this for the library.
        .with("src/shop/numpy.py", "def dot(a, b):\n    return 0\n")
        .with("src/shop/sums.py", format!("{MOVING}from . import near\n"));
    for (path, import, call, _) in cases {
        project = project.with(path, demanding(import, call));
    }
    for (path, _, _, blamed) in cases {
        let report = project.lane(&format!("check --format json {path}")).exits(1).json();
        assert_eq!(origin(&report["diagnostics"][0])["path"].as_str().unwrap().replace('\\', "/"), blamed);
    }
}

#[test]
fn an_installed_package_does_not_see_its_neighbours() {
    let project = Project::new()
        .with("site-packages/other.py", MOVING)
        .with("site-packages/mine/__init__.py", demanding("import other", "other.total"));
    let report = project.lane("check --format json site-packages/mine").exits(0).json();
    assert_eq!(codes(&report), ["unchecked-demand"]);
}

#[test]
fn a_seed_counts_anywhere_in_the_project() {
    let draw = "import numpy as np\n\ndef draw():\n    return np.random.rand(3)  # lane: replay\n";
    let project = Project::new().with("draw.py", draw);
    project.lane("check draw.py").exits(1);
    project.with("train.py", "import numpy as np\nnp.random.seed(1)\n").lane("check draw.py").exits(0);
}

#[test]
fn a_diagnostic_in_an_imported_file_is_shown_once() {
    let caller = "from risk import risk\n\ndef twice(r, w):\n    return risk(r, w)\n";
    let project = Project::new().with("risk.py", RISK).with("a.py", caller).with("z.py", caller);
    let ran = project.lane("check --python --format short .").exits(1);
    assert_eq!(ran.stdout.matches("class-violation").count(), 1, "{}", ran.stdout);
}

#[test]
fn a_warning_that_several_callers_cause_is_shown_once() {
    let caller = "from lib import total\n\ndef mass(words, w):\n    return total(set(words), w)\n";
    let lib = "def total(names, w):\n    return sum(w[name] for name in names)\n";
    let project = Project::new().with("lib.py", lib).with("a.py", caller).with("z.py", caller);
    let ran = project.lane("check --python --format short .").exits(0);
    assert_eq!(ran.stdout.matches("unstable-order").count(), 1, "{}", ran.stdout);
}

#[test]
fn many_files_are_reported_in_order() {
    let names: Vec<_> = (10..40).map(|index| format!("./m{index}.py")).collect();
    let mut project = Project::new();
    for (index, name) in names.iter().enumerate() {
        let import = format!("import m{}\n", 10 + (index + 1) % names.len());
        project = project.with(name, import + &PLAIN.repeat(index % 7) + RISK);
    }
    let ran = project.lane("check --format json .").exits(1);
    assert_eq!(checked_paths(&ran), names);
    assert!(reports(&ran).iter().all(|report| codes(report) == ["class-violation"]));
    assert_eq!(project.lane("check --format json ."), ran);
}

#[test]
fn a_syntax_error_leaves_the_rest_checked_and_unfixed() {
    let broken = format!("{RISK}\ndef typing(x):\n    return x +\n");
    let project = Project::new().with("broken.py", &broken);
    let report = project.lane("check --format json broken.py").exits(2).json();
    assert_eq!(codes(&report), ["class-violation", "syntax-error"]);
    project.lane("fix broken.py").exits(2);
    assert_eq!(project.read("broken.py"), broken);
}

#[test]
fn files_are_checked_and_fixed_as_people_save_them() {
    let clean = Project::new().with("risk.py", RISK);
    clean.lane("fix risk.py").exits(0);
    let fixed = clean.read("risk.py");
    assert!(
        fixed.contains("import lanekeeper as lk\n") && fixed.contains("lk.dot(returns, weights)"),
        "{fixed}"
    );

    let ways: [fn(&str) -> String; 4] = [
        |text| format!("\u{feff}{text}"),
        |text| text.replace('\n', "\r\n"),
        |text| text.replace("    ", "\t"),
        |text| text.trim_end().to_owned(),
    ];
    for saved in ways {
        let project = Project::new().with("risk.py", saved(RISK));
        let report = project.lane("check --format json .").exits(1).json();
        assert_eq!(report["diagnostics"][0]["line"], 5);
        project.lane("fix .").exits(0);
        assert_eq!(project.read("risk.py"), saved(&fixed));
    }
}

#[test]
fn latin_1_is_refused_by_name_and_an_empty_file_is_fine() {
    let latin = [b"# coding: latin-1\n# caf\xe9\n", RISK.as_bytes()].concat();
    let project = Project::new().with("latin.py", &latin).with("empty.py", "");
    project.lane("check .").exits(2).says("Latin-1");
    project.lane("fix latin.py").exits(2);
    assert_eq!(std::fs::read(project.path("latin.py")).unwrap(), latin);
    project.lane("check empty.py").exits(0);
}

#[test]
fn standard_input_is_python_with_the_flag() {
    let project = Project::new().with("sums.py", MOVING);
    project
        .lane_reading("check --python -", &demanding("import sums", "sums.total"))
        .exits(1)
        .says("sums.py");
    let ran = project.lane_reading("fix --python -", RISK).exits(0);
    assert!(ran.stdout.contains("lk.dot(returns, weights)"), "{}", ran.stdout);
}

#[test]
fn a_fix_edits_only_the_files_that_are_named() {
    let project =
        Project::new().with("sums.py", MOVING).with("main.py", demanding("import sums", "sums.total"));
    project.lane("fix main.py").exits(1).says("run `lane fix main.py sums.py`");
    assert_eq!(project.read("sums.py"), MOVING);
    project.lane("fix main.py sums.py").exits(0).says("fixed sums.py");
}

#[test]
fn other_commands_never_take_python_for_a_program() {
    let project = Project::new().with("risk.py", RISK).with("b.lane", "package b\n");
    for command in ["fmt", "bless", "run", "lower", "dot"] {
        project.lane(&format!("{command} risk.py")).exits(3).says("risk.py is Python");
    }
    project.lane("fmt --check .").exits(0);
}
