//! Runs `programs/*.lane`, where `//~` comments say what holds on their line:
//!
//! - a class: that of the first name bound on the line, with its function as the root
//! - kernels: those of the reductions written on the line, in build order, likewise
//! - a diagnostic's code, or `origin` for where one's chain ends. The file has no others.
//! - `length=N`: that of the first name bound on the line

use std::collections::BTreeSet;

use lanekeeper_analysis::{Code, check, kernels_in, value_at};
use lanekeeper_lattice::{Class, Kernel};
use lanekeeper_syntax::{TextRange, TextSize};
use lanekeeper_testing::database;

fn holds(text: &str) {
    let (db, file) = database(text);
    let mut found = BTreeSet::new();
    for diagnostic in check(&db, file).diagnostics {
        found.insert((diagnostic.span.start(&db).line, diagnostic.code.name()));
        found.extend(diagnostic.origin().map(|origin| (origin.span.start(&db).line, "origin")));
    }
    let mut expected = BTreeSet::new();
    for (number, line) in (1..).zip(text.lines()) {
        let Some((code, words)) = line.split_once("//~") else { continue };
        let start = file.parse(&db).lines().line_range(number).start();
        let at = |offset: usize| start + TextSize::new(offset as u32);
        let value = || value_at(&db, file, at(code.find(" :=").unwrap())).unwrap();
        let mut kernels = Vec::new();
        for word in words.split_whitespace() {
            match word {
                "exact" | "replay" | "approx" | "unknown" => {
                    assert_eq!(value().class.map_or("unknown", Class::name), word, "line {number}")
                }
                "length=unknown" => assert_eq!(value().parts[0].length, None, "line {number}"),
                _ if word.starts_with("length=") => {
                    assert_eq!(value().parts[0].length, Some(word[7..].parse().unwrap()), "line {number}")
                }
                _ if Kernel::ALL.iter().any(|kernel| kernel.name() == word) => kernels.push(word),
                _ if word == "origin" || Code::named(word).is_some() => {
                    expected.insert((number, word));
                }
                _ => panic!("line {number} expects `{word}`, which means nothing"),
            }
        }
        if !kernels.is_empty() {
            let written = kernels_in(&db, file, TextRange::new(start, at(code.len())));
            assert_eq!(
                written.iter().map(|facts| facts.kernel.name()).collect::<Vec<_>>(),
                kernels,
                "line {number}"
            );
        }
    }
    assert_eq!(found, expected);
}

macro_rules! programs {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            holds(include_str!(concat!("programs/", stringify!($name), ".lane")));
        }
    )*};
}

programs!(constants kernels healing classes grounding records warnings malformed broken matrices tables);
