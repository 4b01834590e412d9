//! `lane lower`, `lane dot` and `lane explain`.

use lanekeeper_analysis::Code;

use crate::harness::{LIBRARY, MIX, Project, fixed_mix};

#[test]
fn lower_lists_the_kernels_of_an_accepted_program_only() {
    let project = Project::new().with("good.lane", fixed_mix()).with("mix.lane", MIX);
    project
        .lane("lower good.lane")
        .exits(0)
        .prints("kernel n3 partial fold_tree\nkernel n10 spread fold_replay\n");
    project.lane("lower mix.lane").exits(1).prints("").says("error[class-violation]");
    project.lane("lower .").exits(3).says("is a folder");
}

#[test]
fn a_library_needs_an_entry() {
    let project = Project::new().with("stats.lane", LIBRARY);
    insta::assert_snapshot!(project.transcript(&["lower stats.lane"]));
    assert!(project.lane("lower stats.lane --entry total").exits(0).stdout.ends_with(" result fold_free\n"));
}

#[test]
fn dot_draws_blame_but_not_a_malformed_program() {
    let project =
        Project::new().with("good.lane", fixed_mix()).with("mix.lane", MIX).with("bad.lane", "func");
    let good = project.lane("dot good.lane").exits(0).stdout;
    let mix = project.lane("dot mix.lane").exits(1).stdout;
    assert!(good.starts_with("digraph") && !good.contains("bold") && mix.contains("bold"));
    project.lane("dot bad.lane").exits(2).prints("");
}

#[test]
fn every_code_is_listed_and_has_a_page() {
    let project = Project::new();
    let list = project.lane("explain").exits(0).stdout;
    for code in Code::ALL {
        let page = project.lane(&format!("explain {}", code.name())).exits(0).stdout;
        assert!(list.contains(code.name()) && page.lines().count() > 3, "{page}");
    }
    project.lane("explain class-violaton").exits(3).says("did you mean `class-violation`?");
}
