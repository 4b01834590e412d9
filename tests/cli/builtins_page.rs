//! Generates `docs/builtins.md` from the catalogue, which the checker and the editor read too.

use lanekeeper_analysis::catalogue::{BUILTINS, Builtin, CORE_NAMES, SHARED_LABELS};

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/builtins.md");
const REGENERATE: &str = "LANE_UPDATE_DOCS=1 cargo test --test cli builtins_page";

fn page() -> String {
    let by_name: Vec<_> = BUILTINS.chunk_by(|one, next| one.name == next.name).collect();
    let mut index: Vec<_> = by_name.iter().map(|forms| format!("[`{0}`](#{0})", forms[0].name)).collect();
    index.sort();
    let mut page = format!(
        "# Builtins\n\n\
         <!-- Generated from analysis/src/catalogue/table.rs by `{REGENERATE}`. -->\n\n\
         {}\n\n\
         Labels are required where shown, and an argument in square brackets is optional. A builtin with no table of\n\
         kernels is `exact` in itself, so its result has the weakest class among the values that it reads.\n\
         [language.md](language.md) explains classes, sizes and how a kernel is picked.\n\n\
         A function of yours may take a builtin's name and hide it, except for these:\n`{}`.\n",
        index.join(" ·\n"),
        CORE_NAMES.join("`, `"),
    );
    page += "\nA matrix is columns side by side: a builtin that takes `axis:` or `key:` does to each column what it does to one,\n\
             with the same bits. These labels mean the same wherever they are taken. `axis: 1` does not go with `key:`.\n\n\
             | label | meaning |\n|---|---|\n";
    for (label, meaning) in SHARED_LABELS {
        page += &format!("| `{label}:` | {meaning} |\n");
    }
    for forms in by_name {
        let pages: Vec<_> = forms.iter().map(Builtin::reference).collect();
        page += &format!("\n## `{}`\n\n{}", forms[0].name, pages.join("\n"));
    }
    page
}

#[test]
fn the_page_is_up_to_date() {
    if std::env::var_os("LANE_UPDATE_DOCS").is_some() {
        std::fs::write(PATH, page()).unwrap();
    }
    let written = std::fs::read_to_string(PATH).unwrap_or_default().replace("\r\n", "\n");
    assert!(written == page(), "docs/builtins.md is stale. Regenerate it with:\n    {REGENERATE}");
}
