//! Holds the crates to the layers of docs/architecture.md.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

struct Layer {
    name: &'static str,
    /// The other crates of the workspace that it may link, directly or not.
    may_use: &'static [&'static str],
    /// Outside crates that it must not link, directly or not.
    must_not_use: &'static [&'static [&'static str]],
    may_touch_files: bool,
}

impl Layer {
    /// Where its source is. The crate `python-checker` is in `python/checker`.
    fn source_folder(&self) -> PathBuf {
        root().join(self.name.replace('-', "/")).join("src")
    }
}

const DATABASE: &[&str] = &["salsa"];
const TREE: &[&str] = &["rowan"];
const PROTOCOL: &[&str] = &["tokio", "tower-lsp", "lsp-types"];
const TERMINAL: &[&str] = &["clap", "ariadne", "anstream", "indicatif", "tracing-subscriber"];
const PYTHON: &[&str] = &["pyo3", "numpy"];
const PLAIN: &[&[&str]] = &[DATABASE, TREE, PROTOCOL, TERMINAL];

const LAYERS: &[Layer] = &[
    Layer { name: "base", may_use: &[], must_not_use: PLAIN, may_touch_files: false },
    Layer {
        name: "syntax",
        may_use: &["base"],
        must_not_use: &[DATABASE, PROTOCOL, TERMINAL],
        may_touch_files: false,
    },
    Layer { name: "lattice", may_use: &["base"], must_not_use: PLAIN, may_touch_files: false },
    Layer { name: "plan", may_use: &["base", "lattice"], must_not_use: PLAIN, may_touch_files: false },
    Layer {
        name: "analysis",
        may_use: &["base", "syntax", "lattice", "plan"],
        must_not_use: &[PROTOCOL, TERMINAL],
        may_touch_files: false,
    },
    Layer {
        name: "python-checker",
        may_use: &["base", "syntax", "lattice", "plan", "analysis"],
        must_not_use: &[PROTOCOL, TERMINAL],
        may_touch_files: false,
    },
    Layer { name: "data", may_use: &["base"], must_not_use: PLAIN, may_touch_files: true },
    Layer {
        name: "backend",
        may_use: &["base", "lattice", "plan", "data"],
        must_not_use: PLAIN,
        may_touch_files: true,
    },
    Layer {
        name: "python-verify",
        may_use: &["base", "syntax", "lattice", "plan", "analysis", "data", "backend"],
        must_not_use: &[PROTOCOL, TERMINAL, PYTHON],
        may_touch_files: true,
    },
    Layer {
        name: "ide",
        may_use: &[
            "base",
            "syntax",
            "lattice",
            "plan",
            "analysis",
            "python-checker",
            "data",
            "backend",
            "python-verify",
        ],
        must_not_use: &[PROTOCOL, TERMINAL],
        may_touch_files: true,
    },
    Layer {
        name: "server",
        may_use: &[
            "base",
            "syntax",
            "lattice",
            "plan",
            "analysis",
            "python-checker",
            "data",
            "backend",
            "python-verify",
            "ide",
        ],
        must_not_use: &[TERMINAL],
        may_touch_files: true,
    },
];

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The names of all that a crate links, its own among them.
fn linked_by(package: &str) -> BTreeSet<String> {
    let output = Command::new(env!("CARGO"))
        .args(["tree", "--frozen", "--edges", "normal", "--prefix", "none", "--package"])
        .arg(package)
        .current_dir(root())
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let listing = String::from_utf8(output.stdout).unwrap();
    listing.lines().filter_map(|line| line.split(' ').next()).map(str::to_owned).collect()
}

#[test]
fn each_crate_links_only_what_it_may_know() {
    for layer in LAYERS {
        let linked = linked_by(&format!("lanekeeper-{}", layer.name));
        assert!(linked.contains(&format!("lanekeeper-{}", layer.name)));
        for name in &linked {
            let is_allowed = match name.strip_prefix("lanekeeper-") {
                Some(ours) => ours == layer.name || layer.may_use.contains(&ours),
                None => !layer.must_not_use.concat().contains(&name.as_str()),
            };
            assert!(is_allowed, "`{}` must not depend on `{name}`", layer.name);
        }
    }
}

/// The command links every crate but the Python package, which in turn links the command.
#[test]
fn the_command_needs_no_python() {
    let linked = linked_by("lanekeeper");
    assert!(linked.contains("lanekeeper-backend"));
    for name in PYTHON {
        assert!(!linked.contains(*name), "the command must not depend on `{name}`");
    }
}

/// Each source file under a folder, by its path from there, without its comments and its tests.
fn sources(folder: &Path) -> BTreeMap<PathBuf, String> {
    let mut sources = BTreeMap::new();
    for entry in ignore::Walk::new(folder) {
        let path = entry.unwrap().into_path();
        let is_test = path.ends_with("tests.rs") || path.ends_with("testing.rs");
        if path.extension().is_some_and(|extension| extension == "rs") && !is_test {
            let text = fs::read_to_string(&path).unwrap();
            let lines = text.lines().take_while(|line| *line != "mod tests {");
            let code: Vec<_> = lines.filter(|line| !line.trim_start().starts_with("//")).collect();
            sources.insert(path.strip_prefix(folder).unwrap().to_owned(), code.join("\n"));
        }
    }
    assert!(!sources.is_empty(), "there is no source under {}", folder.display());
    sources
}

#[test]
fn only_the_outer_crates_touch_files_and_only_the_command_prints() {
    for layer in LAYERS {
        for (path, code) in sources(&layer.source_folder()) {
            let place = format!("{}/src/{}", layer.name, path.display());
            assert!(layer.may_touch_files || !code.contains("std::fs"), "{place} must not touch files");
            assert!(!code.contains("println!"), "{place} must not print");
        }
    }
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|character: char| !character.is_alphanumeric() && character != '_')
        .filter(|word| !word.is_empty())
}

/// The first word of each path that follows `prefix`, as `a`, `b` and `c` in `crate::a::X` and `crate::{b, c::Y}`.
fn named_after<'a>(code: &'a str, prefix: &str) -> Vec<&'a str> {
    let mut names = Vec::new();
    for rest in code.split(prefix).skip(1) {
        match rest.strip_prefix('{') {
            Some(list) => {
                let list = list.split(';').next().unwrap();
                names.extend(list.split(',').filter_map(|path| words(path).next()));
            }
            None => names.extend(words(rest).next()),
        }
    }
    names
}

/// For each top-level module of a crate, the others that it names, even by way of a re-export.
fn module_graph(folder: &Path) -> BTreeMap<String, BTreeSet<String>> {
    let mut sources = sources(folder);
    sources.remove(Path::new("main.rs"));
    let crate_root = sources.remove(Path::new("lib.rs")).unwrap();
    let module_of =
        |path: &Path| Path::new(path.iter().next().unwrap()).with_extension("").display().to_string();
    let mut homes: BTreeMap<String, String> =
        sources.keys().map(|path| (module_of(path), module_of(path))).collect();
    for export in crate_root.split("pub use ").skip(1) {
        let mut names =
            words(export.split(';').next().unwrap()).filter(|word| !["self", "crate"].contains(word));
        let module = names.next().unwrap();
        for name in names {
            homes.entry(name.to_owned()).or_insert_with(|| module.to_owned());
        }
    }

    let mut graph: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for (path, code) in &sources {
        let module = module_of(path);
        let mut names = named_after(code, "crate::");
        if *path == Path::new(&module).with_extension("rs") || *path == Path::new(&module).join("mod.rs") {
            names.extend(named_after(code, "super::"));
        }
        let others = names.into_iter().filter_map(|name| homes.get(name)).filter(|&other| *other != module);
        graph.entry(module.clone()).or_default().extend(others.cloned());
    }
    graph
}

/// The modules that are left once all those that are on no cycle, and lead to none, have been taken away.
fn entangled(mut graph: BTreeMap<String, BTreeSet<String>>) -> Vec<String> {
    loop {
        let left: BTreeSet<String> = graph.keys().cloned().collect();
        graph.retain(|_, used| !used.is_disjoint(&left));
        if graph.len() == left.len() {
            return left.into_iter().collect();
        }
    }
}

#[test]
fn no_top_level_modules_import_each_other() {
    let folders = LAYERS.iter().map(Layer::source_folder);
    for folder in folders.chain([root().join("cli"), root().join("python/package/src")]) {
        let modules = entangled(module_graph(&folder));
        assert!(modules.is_empty(), "{} has a cycle among {modules:?}", folder.display());
    }
}

#[test]
fn a_cycle_through_a_re_export_is_found() {
    let folder = tempfile::tempdir().unwrap();
    for (name, code) in [
        ("lib.rs", "mod first; mod second; mod third; pub use first::{First, Other};"),
        ("first.rs", "use super::second::Second;"),
        ("second.rs", "use crate::{third::Third, Other};"),
        ("third.rs", "// It is used by crate::second."),
    ] {
        fs::write(folder.path().join(name), code).unwrap();
    }
    assert_eq!(entangled(module_graph(folder.path())), ["first", "second"]);
}
