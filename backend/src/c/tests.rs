//! Holds the text of a small emitted file. The tests that compile and run emitted C are in `tests/c`.

use lanekeeper_analysis::entry_named;
use lanekeeper_plan::planner::{Options, Plan};

use super::{Emitted, emit};

fn emitted() -> Emitted {
    let text = "package stats
func centred(x Column[Float], scale Float) Column[Float] {
    mean := sum(x, order: blocks) / len(x)
    return (x - mean) * scale
}
";
    let (database, file) = lanekeeper_testing::database(text);
    let entry = entry_named(&database, file, "centred").unwrap();
    emit(&entry, &Plan::from_text(&entry, Options::default()).unwrap(), Options::default()).unwrap()
}

#[test]
fn header() {
    insta::assert_snapshot!(emitted().header);
}

#[test]
fn source() {
    let Emitted { source, header, .. } = emitted();
    insta::assert_snapshot!(source.strip_prefix(&header).expect("the source repeats the header"));
}
