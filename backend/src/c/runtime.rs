//! Chooses the support code that an emitted file needs, since a compiler warns of a function that is not used.

use super::elementary;

const RUNTIME_FILES: [&str; 5] = [
    include_str!("lanes.c"),
    include_str!("runtime.c"),
    include_str!("indexed.c"),
    include_str!("arrays.c"),
    include_str!("columns.c"),
];

/// A piece of support code. It uses only the sections that come before it.
pub(super) struct RuntimeSection {
    /// Code that has a word starting with this needs the section.
    pub(super) name: String,
    pub(super) code: String,
}

/// Returns the sections that `code` uses, directly or through each other.
pub(super) fn runtime_for(code: &str) -> String {
    let code = without_comments(code);
    let mut runtime = String::new();
    for section in sections().into_iter().rev() {
        if mentions(&code, &section.name) || mentions(&runtime, &section.name) {
            runtime = format!("{}\n\n{runtime}", section.code.trim_end());
        }
    }
    runtime
}

fn sections() -> Vec<RuntimeSection> {
    let mut sections = Vec::new();
    for section in RUNTIME_FILES.iter().flat_map(|file| file.split("//// ").skip(1)) {
        let (name, code) = section.split_once('\n').expect("a section's name has a line of its own");
        sections.push(RuntimeSection { name: name.trim().to_owned(), code: code.to_owned() });
    }
    sections.extend(elementary::sections());
    sections
}

/// Comments quote the user's program, which may contain any name.
fn without_comments(code: &str) -> String {
    let mut kept = String::new();
    for part in code.split("/*") {
        match part.split_once("*/") {
            Some((_comment, after)) => kept += after,
            None => kept += part,
        }
    }
    kept
}

fn mentions(code: &str, name: &str) -> bool {
    let is_in_name = |character: char| character.is_ascii_alphanumeric() || character == '_';
    code.match_indices(name).any(|(start, _)| !code[..start].ends_with(is_in_name))
}
