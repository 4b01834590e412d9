//! The tables of docs/python-catalogue.md are made from the catalogue's data.

use lanekeeper_python_checker::catalogue::{Evidence, Library, OrderEffect, Row, libraries};

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/python-catalogue.md");
const REGENERATE: &str = "LANE_UPDATE_DOCS=1 cargo test --test cli catalogue_page";

fn moves(row: &Row) -> bool {
    !row.causes.is_empty() || row.order == OrderEffect::Arbitrary
}

fn names<'a>(rows: impl IntoIterator<Item = &'a Row>) -> String {
    let names = rows.into_iter().flat_map(|row| &row.names);
    names
        .map(|name| format!("`{}`", name.replace(", ", ",").replace(',', ", ")))
        .collect::<Vec<_>>()
        .join(", ")
}

fn causes(row: &Row) -> String {
    let mut causes: Vec<_> = row.causes.list().iter().map(|cause| format!("`{}`", cause.name())).collect();
    if row.order == OrderEffect::Arbitrary {
        causes.insert(0, "order".to_owned());
    }
    match causes.join(", ") {
        none if none.is_empty() => "holds".to_owned(),
        causes if row.only_without_fma => causes + "†",
        causes => causes,
    }
}

fn explanation(row: &Row) -> String {
    let mut sentences = Vec::new();
    if !row.what.is_empty() {
        sentences.push(format!("Why: {}.", row.what));
    }
    if !row.condition.is_empty() {
        sentences.push(format!("Condition: {}.", row.condition));
    }
    sentences.join(" ")
}

fn evidence(row: &Row) -> String {
    let kind = match row.evidence {
        Evidence::Measured => "measured",
        Evidence::Documents => "**documents only**",
        Evidence::Reasoned => "reasoned",
    };
    let probe = if row.probe.is_empty() { "" } else { "has a probe" };
    let parts = [kind, &row.versions, &row.source, probe];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("; ")
}

fn section(library: &Library) -> String {
    let mut section = format!("\n### {}\n", library.name);
    if !library.versions.is_empty() {
        section += &format!("\nAs of {}.\n", library.versions);
    }
    let is_told = |row: &&Row| moves(row) || !row.condition.is_empty() || row.evidence != Evidence::Reasoned;
    let (mut told, others): (Vec<_>, Vec<_>) = library.row.iter().partition(is_told);
    told.sort_by_key(|row| !moves(row));
    if !told.is_empty() {
        section += "\n| calls | cause | why and when | remedy | evidence |\n|---|---|---|---|---|\n";
    }
    for row in told {
        let cells = [names([row]), causes(row), explanation(row), row.remedy.clone(), evidence(row)];
        section += &format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "));
    }
    if !others.is_empty() {
        section += "\n<details><summary>Calls that are reasoned to add no cause of their own</summary>\n\n";
        section += &format!("{}\n\n</details>\n", names(others));
    }
    section
}

#[test]
fn the_page_is_up_to_date() {
    let marker =
        format!("<!-- The rest is generated from python/checker/catalogue/ by `{REGENERATE}`. -->\n");
    let written = std::fs::read_to_string(PATH).unwrap().replace("\r\n", "\n");
    let (opening, _) = written.split_once(&marker).expect("the page has its marker");
    let page = format!("{opening}{marker}{}", libraries().iter().map(section).collect::<String>());
    if std::env::var_os("LANE_UPDATE_DOCS").is_some() {
        return std::fs::write(PATH, page).unwrap();
    }
    assert!(written == page, "docs/python-catalogue.md is stale. Regenerate it with:\n    {REGENERATE}");
}

#[test]
fn a_row_that_moves_says_why_and_what_to_do() {
    for row in libraries().iter().flat_map(|library| &library.row).filter(|row| moves(row)) {
        assert!(!row.what.is_empty() && !row.remedy.is_empty(), "{:?}", row.names);
        assert!(row.evidence != Evidence::Documents || !row.source.is_empty(), "{:?}", row.names);
    }
}
