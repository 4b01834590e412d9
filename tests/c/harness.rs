//! Lowers a function, wraps it in a C program that calls it, and compiles and runs that.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use lanekeeper_analysis::{Verdict, check, entry_named};
use lanekeeper_backend::{Control, Job, Request, c, cpu};
use lanekeeper_base::number::canonical_bits;
use lanekeeper_lattice::Class;
use lanekeeper_plan::entry::Entry;
use lanekeeper_plan::planner::{self, Plan};
use lanekeeper_plan::program::{Input, given_key, needed_inputs};
use tempfile::TempDir;

pub(crate) const BUILDS: [&str; 4] =
    ["gcc -O0", "gcc -O3 -march=native -fopenmp", "clang -O0 -fopenmp", "clang -O3 -march=native -fopenmp"];

/// Returns builds for the SIMD registers that this machine can run besides its widest.
pub(crate) fn narrower_builds() -> Vec<&'static str> {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        return vec!["gcc -O2 -mavx2", "clang -O2 -msse4.1"];
    }
    Vec::new()
}

/// A driver is the C `main` that runs `call` and `print_outputs`. This one does nothing else.
const PLAIN_DRIVER: &str =
    "int main(void) { int status = call(); if (status == LANE_OK) print_outputs(stdout); return status; }\n";

/// The room, in elements, that the caller gives each output column.
const OUTPUT_ROOM: usize = 200_000;

#[derive(Debug)]
pub(crate) struct CompileError {
    pub(crate) messages: String,
}

/// What the caller passes for one input.
pub(crate) struct Argument<'a> {
    elements: &'a [f64],
    width: usize,
    groups: usize,
}

impl<'a> Argument<'a> {
    pub(crate) fn matrix(elements: &'a [f64], width: usize) -> Self {
        Self { elements, width, groups: 0 }
    }
}

/// Builds `main.c` of the folder. Warnings are errors.
pub(crate) fn compile(folder: &Path, build: &str) -> Result<(), CompileError> {
    let mut words = build.split(' ');
    let mut command = Command::new(words.next().unwrap());
    let compiled = command
        .args(words)
        .args(["-Wall", "-Wextra", "-Werror", "main.c", "-lm"])
        .current_dir(folder)
        .output()
        .unwrap();
    if compiled.status.success() {
        Ok(())
    } else {
        Err(CompileError { messages: format!("{build}: {}", String::from_utf8_lossy(&compiled.stderr)) })
    }
}

pub(crate) fn execute(folder: &Path, threads: u32) -> Output {
    Command::new(folder.join("a.out"))
        .env("OMP_NUM_THREADS", threads.to_string())
        .env("OMP_STACKSIZE", "64K")
        .env("OMP_WAIT_POLICY", "passive")
        .output()
        .unwrap()
}

/// Writes a program that calls the function as its header declares it, prints each output's bits, and exits with
/// the status. Each input is its elements and its number of groups.
pub(crate) fn caller(entry: &Entry, inputs: &[(&[f64], usize)]) -> TempDir {
    caller_with_options(entry, planner::Options::default(), inputs)
}

pub(crate) fn caller_with_options(
    entry: &Entry,
    options: planner::Options,
    inputs: &[(&[f64], usize)],
) -> TempDir {
    let columns: Vec<_> =
        inputs.iter().map(|&(elements, groups)| Argument { elements, width: 1, groups }).collect();
    write_caller(entry, options, &columns)
}

pub(crate) fn caller_with_arguments(entry: &Entry, inputs: &[Argument]) -> TempDir {
    write_caller(entry, planner::Options::default(), inputs)
}

fn write_caller(entry: &Entry, options: planner::Options, inputs: &[Argument]) -> TempDir {
    let emitted = c::emit(entry, &Plan::from_text(entry, options).unwrap(), options).unwrap();
    let (_, declaration) = emitted.header.rsplit_once("\nint ").unwrap();
    let (declaration, _) = declaration.split_once(");").unwrap();
    let (function, parameters) = declaration.split_once('(').unwrap();
    let mut data = String::new();
    let mut arguments = Vec::new();
    let mut printing = String::new();
    let mut inputs = inputs.iter();
    // The header gives each input and each output a line of its own.
    for (index, line) in parameters.trim().lines().enumerate() {
        if line.contains("*out_") {
            let is_column = line.contains("*room_");
            let room = if is_column { OUTPUT_ROOM } else { 1 };
            data +=
                &format!("static double out{index}[{OUTPUT_ROOM}]; static size_t room{index} = {room};\n");
            arguments.push(format!("out{index}"));
            if is_column {
                arguments.push(format!("&room{index}"));
            }
            if line.contains("*outwidth_") {
                data += &format!("static size_t width{index};\n");
                arguments.push(format!("&width{index}"));
                printing += &format!("fprintf(stream, \"%zu: \", width{index});\n");
            }
            printing += &format!("print(stream, out{index}, room{index});\n");
        } else {
            let Argument { elements, width, groups } = inputs.next().unwrap();
            let literals: Vec<_> = elements.iter().map(|element| format!("{element:?}")).collect();
            data += &format!("static const double in{index}[] = {{{}}};\n", literals.join(","));
            if line.contains("*in_") {
                arguments.push(format!("in{index}, {}", elements.len() / width));
            } else {
                arguments.push(format!("in{index}[0]"));
            }
            if line.contains(" width_") {
                arguments.push(width.to_string());
            }
            if line.contains(" groups_") {
                arguments.push(groups.to_string());
            }
        }
    }
    let main = format!(
        r#"#define _GNU_SOURCE
#include "lowered.h"
#include "lowered.c"
#include <stdio.h>
#define inf INFINITY
#define NaN NAN
{data}
static void print(FILE *stream, const double *x, size_t count) {{
    for (size_t i = 0; i < count; i++) {{
        unsigned long long bits;
        memcpy(&bits, &x[i], 8);
        fprintf(stream, "%llu ", bits);
    }}
    fputs("\n", stream);
}}
static void print_outputs(FILE *stream) {{ {printing} }}
static int call(void) {{ return {function}({}); }}
#include "driver.c"
"#,
        arguments.join(", ")
    );
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [("lowered.c", emitted.source), ("lowered.h", emitted.header), ("main.c", main)] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    fs::write(folder.path().join("driver.c"), PLAIN_DRIVER).unwrap();
    folder
}

pub(crate) fn printed_bits(output: &Output) -> Vec<Vec<u64>> {
    assert!(output.status.success(), "{:?} {}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout)
        .lines()
        .map(|line| line.split_once(':').map_or(line, |(_width, elements)| elements))
        .map(|elements| elements.split_whitespace().map(|word| word.parse().unwrap()).collect())
        .collect()
}

/// The line of a matrix starts with its width and a colon.
pub(crate) fn printed_widths(output: &Output) -> Vec<usize> {
    String::from_utf8_lossy(&output.stdout)
        .lines()
        .map(|line| line.split_once(':').map_or(1, |(width, _)| width.parse().unwrap()))
        .collect()
}

/// Returns how many pinned outputs it compared.
pub(crate) fn matches_the_engine(entry: &Entry, builds: &[&str], context: &str) -> usize {
    matches_the_engine_from(PLAIN_DRIVER, entry, builds, context)
}

pub(crate) fn matches_the_engine_from(driver: &str, entry: &Entry, builds: &[&str], context: &str) -> usize {
    let job = Job::new(entry.clone(), &Request::default(), &Control::default()).unwrap();
    let plan = job.plan(planner::Options::default()).unwrap();
    let expected = cpu::run(&job, &plan, cpu::Schedule::default(), &Control::default()).unwrap().outputs;
    let graph = &entry.checked.graph;
    let mut inputs = Vec::new();
    for (input, node) in needed_inputs(&entry.checked, graph.result.iter().copied()) {
        let is_own_input = !matches!(input, Input::Labelled(_)) || given_key(graph, node) == node;
        if let Some(column) = job.inputs.get(&input).filter(|_| is_own_input) {
            let groups = job.opened(input).groups.unwrap_or(0) as usize;
            inputs.push(Argument { elements: column, width: column.width(), groups });
        }
    }
    let folder = caller_with_arguments(entry, &inputs);
    fs::write(folder.path().join("driver.c"), driver).unwrap();
    for build in builds {
        compile(folder.path(), build).unwrap_or_else(|error| panic!("{context}\n{}", error.messages));
        for threads in [1, 3] {
            let found = printed_bits(&execute(folder.path(), threads));
            assert_eq!(
                found.iter().map(Vec::len).collect::<Vec<_>>(),
                expected.iter().map(|output| output.elements.len()).collect::<Vec<_>>()
            );
            for (found, output) in
                found.iter().zip(&expected).filter(|(_, output)| output.class != Class::Approx)
            {
                let agrees = |(&found, &expected): (&u64, &f64)| found == canonical_bits(expected);
                assert!(
                    found.iter().zip(output.elements.iter()).all(agrees),
                    "`{}` with {build} on {threads} threads: {context}",
                    output.name
                );
            }
        }
    }
    expected.iter().filter(|output| output.class != Class::Approx).count()
}

pub(crate) fn function(text: &str, name: &str) -> Entry {
    let (db, file) = lanekeeper_testing::database(text);
    assert_eq!(check(&db, file).verdict, Verdict::Accepted);
    entry_named(&db, file, name).unwrap()
}

pub(crate) fn lane(folder: &Path, arguments: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_lane")).args(arguments).current_dir(folder).output().unwrap()
}

/// Lowers `text` to `main.c` through the command line.
pub(crate) fn lowered(file_name: &str, text: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(file_name), text).unwrap();
    let lowering =
        lane(folder.path(), &["lower", file_name, "--target", "cpu", "--emit", "c", "-o", "main.c"]);
    assert!(lowering.status.success() && folder.path().join("main.h").exists(), "{lowering:?}");
    folder
}
