//! What a plan stores for matrices, and how it shows and refuses them.

use insta::assert_snapshot;
use lanekeeper_plan::planner::{Options, Plan};
use lanekeeper_plan::view::PlanView;

use crate::{entry, planned};

/// Returns how many elements the plan's slots hold at once.
fn stored_elements(body: &str) -> u64 {
    planned(body).peak_bytes / 8
}

#[test]
fn a_transpose_that_a_product_or_a_reduction_reads_is_not_stored() {
    assert_eq!(stored_elements("m := reshape(x, width: 4)\nreturn transpose(m) @ m"), 4 * 4);
    assert_eq!(stored_elements("return sum(reshape(x, width: 4), axis: 1)"), 25);
}

#[test]
fn windows_are_stored_as_one_padded_column() {
    assert_eq!(stored_elements("return sum(windows(x, width: 20), axis: 1)"), 119 + 100);
}

#[test]
fn a_softmax_stores_its_matrix_once() {
    let body = "m := reshape(x, width: 4)\ne := exp(m - max(m, axis: 1))\nreturn e / sum(e, axis: 1)";
    assert_eq!(stored_elements(body), 100 + 25);
}

#[test]
fn text() {
    let body = "m := reshape(x, width: 4)
        centred := m - mean(m)
        gram := transpose(centred) @ centred
        return accumulate(sort(gram), from: 0, with: (carry, row) => carry / 2 + row)";
    let entry = entry("Matrix", body);
    let plan = Plan::from_text(&entry, Options::default()).unwrap();
    assert_snapshot!(PlanView::new(&entry, &plan).text());
}

#[test]
fn shape_faults() {
    let mut listing = String::new();
    for value in [
        "m + transpose(m)",
        "m @ m",
        "solve(m, x)",
        "beside(m, x)",
        "reshape(x, width: 7)",
        "windows(m, width: 2)",
        "x[m]",
        "sum(m, key: m, groups: 2)",
        "accumulate(m, from: x, with: (carry, row) => carry)",
        "reshape(x, width: 0)",
        "sum(m, where: [[1, 0, 1]], axis: 1)",
        "dot([[1, 2, 3]], [[1, 2]], axis: 1)",
        "mean(x, key: x)",
    ] {
        let entry = entry("Matrix", &format!("m := reshape(x, width: 4)\nreturn {value}"));
        let error = Plan::from_text(&entry, Options::default()).unwrap_err();
        listing += &format!("{value}\n    {error}\n");
    }
    assert_snapshot!(listing);
}

#[test]
fn a_rearranged_key_has_no_groups() {
    let plans = |key: &str| {
        let body = format!("k := source(file: \"t.csv\", column: \"k\", as: key)\nreturn groups({key})");
        Plan::from_text(&entry("Float", &body), Options::default()).map_err(|error| error.to_string())
    };
    assert!(plans("k").is_ok());
    for key in ["transpose(k)", "transpose(transpose(k))", "reshape(k, width: 1)"] {
        assert_eq!(
            plans(key).err().as_deref(),
            Some(
                "`groups` needs a key: the result of `key`, a source that is read with `as: key`, or an argument of texts."
            )
        );
    }
}
