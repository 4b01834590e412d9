//! Runs the scripts in `editors/nvim/tests` in a real, headless Neovim with the real server.
//!
//! Neovim is `LANE_NVIM`, or else `nvim` on the path. The tests of Python buffers need `python3` there too.

use std::env;
use std::path::Path;
use std::process::{Command, Stdio};

fn run(script: &str) {
    let scripts = Path::new(env!("CARGO_MANIFEST_DIR")).join("editors/nvim/tests");
    let lane_folder = Path::new(env!("CARGO_BIN_EXE_lane")).parent().unwrap().to_owned();
    let path = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths([lane_folder].into_iter().chain(env::split_paths(&path))).unwrap();
    let home = tempfile::tempdir().unwrap();
    let folders = ["CONFIG", "DATA", "STATE", "CACHE"].map(|kind| (format!("XDG_{kind}_HOME"), home.path()));

    let output = Command::new(env::var_os("LANE_NVIM").unwrap_or("nvim".into()))
        .args(["--headless", "-i", "NONE", "-u"])
        .arg(scripts.join("init.lua"))
        .arg("-l")
        .arg(scripts.join(script))
        .current_dir(&home)
        .envs(folders)
        .env("PATH", path)
        .env_remove("VIRTUAL_ENV")
        .env_remove("CONDA_PREFIX")
        .stdin(Stdio::null())
        .output()
        .expect("these tests need Neovim 0.11 or later: put `nvim` on the path, or set LANE_NVIM");

    let messages = String::from_utf8_lossy(&output.stderr);
    // An error in a callback or at start-up is printed, but does not change the status.
    assert!(output.status.success() && !messages.contains("Error"), "{script} failed:\n{messages}");
}

#[test]
fn the_editing_loop() {
    run("editing.lua");
}

#[cfg(unix)]
#[test]
fn renaming_across_files() {
    run("rename.lua");
}

#[cfg(unix)]
#[test]
fn the_loop_in_a_python_buffer() {
    run("python.lua");
}

#[cfg(unix)]
#[test]
fn python_buffers_cost_nothing_visible() {
    run("python_quiet.lua");
}

#[test]
fn moving_files_and_renewing_checksums() {
    run("files.lua");
}

#[test]
fn lowering_and_running() {
    run("commands.lua");
}

#[test]
fn results_and_failures() {
    run("results.lua");
}

#[test]
fn blame_in_the_location_list() {
    run("blame.lua");
}

#[test]
fn names_are_coloured_by_class() {
    run("classes.lua");
}

#[test]
fn help_and_health() {
    run("help.lua");
}

#[cfg(unix)]
#[test]
fn the_recipes_for_installing() {
    run("installing.lua");
}

#[test]
fn file_type_colours_and_indentation() {
    run("filetype.lua");
}

#[cfg(unix)]
#[test]
fn the_server_comes_from_a_python_environment() {
    run("environments.lua");
}

#[test]
fn a_missing_server_is_explained() {
    run("missing_server.lua");
}
