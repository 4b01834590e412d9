//! Keys reach emitted C as numbers and a count.

use std::fs;

use lanekeeper_testing::entry;

use crate::harness::{BUILDS, lane, matches_the_engine};

#[test]
fn keys_of_a_table_give_the_engines_bits() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t.csv");
    let rows = (0..300).map(|row| {
        format!("{},{},{:e}\n", ["b", "a", ""][row % 3], row * row % 11, 1.0 / (row as f64 + 0.3))
    });
    fs::write(&path, format!("flag,month,paid\n{}", rows.collect::<String>())).unwrap();
    let text = format!(
        "package p\nfunc main() replay Record[pairs Column, months Column] {{
            @bless t := table(file: {path:?})
            return {{pairs: sum(t.paid, key: key(t.flag, t.month)), months: mean(t.paid * t.month, key: t.month)}}
        }}\n"
    );
    assert_eq!(matches_the_engine(&entry(&text), &BUILDS[..1], &text), 2);
}

#[test]
fn the_header_takes_each_key_once_and_says_what_is_not_checked() {
    let text = format!(
        "package p\nfunc f(k Column, a Column, b Column) Record[one Column, two Column, three Column] {{
            @bless(\"blake3:{}\") t := table(file: \"t.csv\")
            pair := key(a, b)
            return {{one: sum(t.paid, key: k), two: sum(t.paid, key: pair), three: count(key: t.flag)}}
        }}\n",
        "0".repeat(64)
    );
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("p.lane"), text).unwrap();
    let lowering = lane(folder.path(), &["lower", "p.lane", "--entry", "f", "--emit", "c", "-o", "p.c"]);
    assert!(String::from_utf8_lossy(&lowering.stderr).contains("does not check the checksum of the table"));
    let header = fs::read_to_string(folder.path().join("p.h")).unwrap();
    let groups: Vec<_> =
        header.split("size_t groups_").skip(1).filter_map(|rest| rest.split(',').next()).collect();
    assert_eq!(groups, ["k", "pair", "key"], "{header}");
    assert!(!header.contains("in_a") && !header.contains("in_flag"), "{header}");
    assert!(header.contains("as numbers and a count") && header.contains("sorted by its first column"));
}
