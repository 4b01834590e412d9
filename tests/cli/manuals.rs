//! `lane completions` and `lane man`.

use crate::harness::Project;

#[test]
fn each_shell_learns_the_commands_and_their_options() {
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let script = Project::new().lane(&format!("completions {shell}")).exits(0).stdout;
        assert!(script.contains("verify") && script.contains("deny-warnings"), "{shell}");
    }
    Project::new().lane("completions cmd").exits(3).says("bash");
}

#[test]
fn each_command_gets_a_manual_page() {
    let project = Project::new().with("taken", "");
    project.lane("man new/man1").exits(0);
    assert!(project.read("new/man1/lane.1").contains("lane\\-verify(1)"));
    assert!(project.read("new/man1/lane-verify.1").contains("\\-\\-golden"));
    project.lane("man taken").exits(3).says("cannot write taken");
}
