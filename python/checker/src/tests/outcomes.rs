//! That a call into another file is remembered, and does what following it in place would.

use lanekeeper_analysis::{Code, Database};

use super::reach::executions;
use super::{codes, hold, load};
use crate::check;

/// Replaces each `WORK` with enough code for its function's outcome to be remembered.
fn padded(text: &str) -> String {
    text.replace("WORK", &"pad = 1; ".repeat(250))
}

/// Functions `f0` to `f{depth}`, of which each but the last calls the next twice.
fn doubling(depth: usize, last: &str) -> String {
    let calls: String =
        (0..depth).map(|n| format!("def f{n}(x):\n    f{0}(x)\n    f{0}(x)\n", n + 1)).collect();
    format!("{calls}def f{depth}(x):\n    {last}\n")
}

#[test]
fn a_remembered_call_has_its_effects() {
    hold(&padded(include_str!("outcomes.txt")));
}

#[test]
fn an_edit_that_moves_an_origin_follows_no_other_file_again() {
    let main =
        "import tools, time\ndef f():\n    stamp = time.time()\n    return tools.g(stamp)  # lane: replay\n";
    let text = padded(&format!("{main}\n--- tools\ndef g(x):\n    WORK\n    return x\n"));
    let moved = main.replace("    stamp =", "    added = 1\n    stamp =");
    assert_eq!(executions("outcome", &text, &moved), [1, 0]);
}

#[test]
fn a_chain_goes_through_a_remembered_call() {
    let text = "import tools, time\ndef f():\n    stamp = time.time()\n    return tools.g(stamp)  # lane: replay\n\
                \n--- tools\ndef g(x):\n    WORK\n    y = x\n    return y\n";
    let chain = |text: &str| {
        let mut db = Database::default();
        let file = load(&mut db, text)[0];
        let links = check(&db, file).diagnostics.remove(0).chain;
        links.into_iter().map(|link| (link.span.start(&db).line, link.message)).collect::<Vec<_>>()
    };
    assert_eq!(chain(&padded(text)), chain(&text.replace("WORK", "pass")));
}

#[test]
fn a_long_call_in_plain_sight_is_followed_to_its_end() {
    let main = "import tools\ndef f():\n    rows = []\n    tools.f0(rows)\n    return rows  # lane: replay\n";
    assert_eq!(codes(&format!("{main}\n--- tools\n{}", doubling(12, "x.append(1)"))), []);
}

#[test]
fn a_call_that_is_not_followed_may_have_written_anything() {
    let chain: String = (0..110).map(|n| format!("def f{n}(x):\n    f{}(x)\n", n + 1)).collect();
    let tools = format!(
        "\n--- tools\nimport time\nLOG = []\n{chain}def f110(x):\n    (x or LOG).append(time.time())\n"
    );
    for main in [
        "import tools\ndef f():\n    rows = []\n    tools.f0(rows)\n    return rows  # lane: replay\n",
        "import tools\ntools.f0(None)\nlog = tools.LOG  # lane: replay\n",
    ] {
        assert_eq!(codes(&format!("{main}{tools}")), [Code::UncheckedDemand], "{main}");
    }
}

#[test]
fn a_demand_is_judged_at_a_call_after_the_budget_is_spent() {
    let main = "import tools, time\ndef keep(x):\n    return x  # lane: replay\n\
                def f():\n    tools.f0(1)\n    keep(time.time())\n";
    assert_eq!(codes(&format!("{main}\n--- tools\n{}", doubling(14, "pass"))), [Code::ClassViolation]);
}
