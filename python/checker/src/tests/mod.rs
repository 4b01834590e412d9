//! Small programs, with what the checker must say of them in their comments.
//!
//! In a `.txt` file here, `=== title` starts a program and `--- name` starts a module that it may import. A line that
//! ends in `#: CODE` must have that diagnostic, and no other line may have any. `#: origin` marks the lines that may
//! be blamed. Causes may follow a code, as in `#: class-violation workers cpu`.

mod outcomes;
mod reach;

use std::path::Path;
use std::sync::{Arc, Mutex};

use lanekeeper_analysis::{Cause, Code, Database, File, Modules};
use lanekeeper_base::TextSize;

use crate::{MAX_BYTES, MAX_NESTING, check, has_contracts, value_at};

/// Loads a program and its modules. The program comes first.
fn load(db: &mut Database, text: &str) -> Vec<File> {
    let mut parts = text.split("\n--- ");
    let main = parts.next().map(|text| ("main", text));
    let mut modules = Modules::new();
    let mut files = Vec::new();
    for (name, text) in main.into_iter().chain(parts.filter_map(|part| part.split_once('\n'))) {
        let file = db.add_file(Path::new(&format!("{name}.py")));
        db.set_contents(file, Ok(text.into()));
        modules.insert(name.to_owned(), file);
        files.push(file);
    }
    for file in &files {
        let is_imported = |name: &str| {
            ["import", "from"].iter().any(|word| file.text(db).contains(&format!("{word} {name}")))
        };
        let imported = modules
            .iter()
            .filter(|(name, _)| is_imported(name))
            .map(|(name, file)| (name.clone(), *file))
            .collect();
        db.link_modules(*file, imported);
        db.link_seeders(*file, files.clone());
    }
    files
}

/// How the report on a program differs from its comments.
fn differences(text: &str) -> Vec<String> {
    let mut db = Database::default();
    let files = load(&mut db, text);
    let (mut expected, mut origins) = (Vec::new(), Vec::new());
    for file in &files {
        for (line, number) in file.text(&db).lines().zip(1..) {
            for note in line.split("#: ").skip(1) {
                let mut words = note.split_whitespace();
                match words.next().expect("a note has a word") {
                    "origin" => origins.push((*file, number)),
                    code => expected.push((*file, number, code, words.collect::<Vec<_>>())),
                }
            }
        }
    }
    let mut differences = Vec::new();
    for found in check(&db, files[0]).diagnostics {
        let (place, causes) =
            (found.span.start(&db).line, found.causes.iter().map(|it| it.name()).collect::<Vec<_>>());
        let index = expected.iter().position(|(file, line, code, named)| {
            (*file, *line, *code) == (found.span.file, place, found.code.name())
                && (named.is_empty() || *named == causes)
        });
        let is_blamed = |origin: &lanekeeper_analysis::Link| {
            origins.contains(&(origin.span.file, origin.span.start(&db).line))
        };
        match index.filter(|_| origins.is_empty() || found.origin().is_none_or(is_blamed)) {
            Some(index) => drop(expected.remove(index)),
            None => differences.push(format!(
                "unexpected `{}` {causes:?}: {}",
                found.span.text(&db),
                found.message
            )),
        }
    }
    let missing = expected.iter().map(|(file, line, ..)| {
        format!("missing {}", file.text(&db).lines().nth(*line as usize - 1).unwrap_or_default())
    });
    differences.extend(missing);
    differences
}

fn hold(programs: &str) {
    let programs = programs.replace("\r\n", "\n");
    let mut failures = Vec::new();
    for program in programs.split("=== ").skip(1) {
        let (title, text) = program.split_once('\n').expect("a program follows its title");
        failures.extend(differences(text).into_iter().map(|difference| format!("{title}: {difference}")));
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

#[test]
fn contracts() {
    hold(include_str!("contracts.txt"));
}

#[test]
fn flow() {
    hold(include_str!("flow.txt"));
}

#[test]
fn order() {
    hold(include_str!("order.txt"));
}

#[test]
fn tasks() {
    hold(include_str!("tasks.txt"));
}

#[test]
fn indirect() {
    hold(include_str!("indirect.txt"));
}

#[test]
fn libraries() {
    hold(include_str!("libraries.txt"));
}

fn codes(text: &str) -> Vec<Code> {
    let mut db = Database::default();
    let file = load(&mut db, text)[0];
    check(&db, file).diagnostics.iter().map(|found| found.code).collect()
}

#[test]
fn only_a_comment_is_a_contract() {
    assert!(has_contracts("x = 1  # lane: replay\n") && has_contracts("#lane: nonsense\n"));
    assert!(!has_contracts("x = '# lane: replay'\n") && !has_contracts("# the fast lane: left\n"));
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    let text = "import time\n# lane: replay\nx = time.time()\ny = (x +\n  1)  # lane: replay";
    for text in [text.to_owned(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
        assert_eq!(codes(&text), [Code::ClassViolation; 2]);
    }
}

#[test]
fn source_past_a_limit_is_refused() {
    let sum = |terms| format!("x = 1{}\n", " + 1".repeat(terms));
    assert_eq!(codes(&sum(MAX_NESTING - 10)), []);
    for text in [
        sum(50_000),
        format!("x = {}1\n", "(".repeat(100_000)),
        format!("x = {}1\n", "not ".repeat(5_000)),
        " ".repeat(MAX_BYTES + 1),
    ] {
        assert_eq!(codes(&text), [Code::LimitExceeded]);
    }
}

#[test]
fn what_is_too_deep_to_follow_is_unchecked() {
    let chain: String = (0..110).map(|n| format!("def f{n}(x):\n    return f{}(x)\n", n + 1)).collect();
    assert_eq!(
        codes(&format!("{chain}def f110(x):\n    return x\ny = f0(1)  # lane: replay\n")),
        [Code::UncheckedDemand]
    );
    let doubling: String =
        (0..20).map(|n| format!("    def f{n}():\n        return f{0}() + f{0}()\n", n + 1)).collect();
    let text =
        format!("def f():\n{doubling}    def f20():\n        return 1\n    return f0()  # lane: replay\n");
    assert_eq!(codes(&text), [Code::UncheckedDemand]);
    let shifts: String = (0..30).map(|n| format!("    x{n} = x{}\n", n + 1)).collect();
    let names: String = (0..30).map(|n| format!("x{n} = ")).collect();
    let text = format!(
        "import time\n{names}0.0\nx30 = time.time()\nfor _ in range(99):\n{shifts}y = x0  # lane: replay\n"
    );
    assert_eq!(codes(&text), [Code::UncheckedDemand]);
}

#[test]
fn an_edit_redoes_only_what_reaches_it() {
    let text = |body: &str| {
        let others: String =
            (0..20).map(|n| format!("def other{n}(x):\n    return x * SCALE  # lane: replay\n")).collect();
        format!(
            "import numpy as np\nSCALE = 2.0\ndef edited(x):\n{body}def caller(x):\n    return edited(x)  # lane: replay\n{others}"
        )
    };
    let summaries = Arc::new(Mutex::new(0));
    let counter = summaries.clone();
    let mut db = Database::observed(move |query| *counter.lock().unwrap() += usize::from(query == "summary"));
    let file = load(&mut db, &text("    return x\n"))[0];
    assert!(check(&db, file).diagnostics.is_empty());
    assert!(std::mem::take(&mut *summaries.lock().unwrap()) > 20);
    db.set_contents(file, Ok(text("    y = x @ x\n    return y\n").into()));
    assert_eq!(check(&db, file).diagnostics.len(), 1);
    assert_eq!(*summaries.lock().unwrap(), 2, "the edited function and its caller");
}

#[test]
fn a_hover_is_for_moving_values_and_demands() {
    let text = "import numpy as np\ndef f(a):\n    steady = a + 1\n    moved = a @ a\n    kept = steady  # lane: replay\n    return moved\n";
    let mut db = Database::default();
    let file = load(&mut db, text)[0];
    let at = |word| value_at(&db, file, TextSize::new(text.rfind(word).unwrap() as u32));
    assert!(at("steady").is_none());
    assert_eq!(
        at("moved").map(|facts| (facts.name, facts.causes)),
        Some(("moved".into(), vec![Cause::Workers, Cause::Cpu]))
    );
    assert_eq!(at("kept").map(|facts| (facts.class.name(), facts.demand.is_some())), Some(("replay", true)));
}

#[test]
fn messages() {
    let text = "\
import math, numpy as np, vendor
from numba import njit, prange
def scale(x):
    return 2 * x
def risk(a, b, names):
    product = a @ b
    scaled = scale(product)
    total = scaled.sum()  # lane: replay
    wave = math.sin(1.0)  # lane: replay
    other = vendor.f(a)  # lane: replay
    best = np.argmax(np.dot(a, b))
    kinds = set(names)
    mass = sum(a[kind] for kind in kinds)
    return list(set(b))  # lane: replay same-cpu
@njit(parallel=True)
def spread(out, k):
    for i in prange(9):
        out[k[i]] += 1  # lane: repaly
";
    let mut db = Database::default();
    let file = load(&mut db, text)[0];
    let mut lines = Vec::new();
    for found in check(&db, file).diagnostics {
        lines.push(format!("{} {}: {}", found.span.start(&db).line, found.code.name(), found.message));
        lines.extend(
            found
                .chain
                .iter()
                .map(|link| format!("  {} {:?}: {}", link.span.start(&db).line, link.role, link.message)),
        );
        lines.extend(found.help.map(|help| format!("  help: {help}")));
    }
    insta::assert_snapshot!(lines.join("\n"));
}
