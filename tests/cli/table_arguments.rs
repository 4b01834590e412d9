//! Tables and text columns as arguments, and what `lower` and golden files make of labels.

use crate::harness::Project;

const REPORT: &str = "package p
func report(t Record[region Column, mode Column, paid Column]) exact Column {
    return fsum(t.paid, key: t.region, where: t.mode != \"AIR\")
}
";
const SALES: &str = "Region,Mode,Paid\nwest,SEA,1\neast,AIR,2\neast,SEA,4\n";

fn project() -> Project {
    Project::new().with("p.lane", REPORT).with("t.csv", SALES)
}

#[test]
fn a_record_takes_a_table_and_a_field_may_come_from_elsewhere() {
    let numbers = "package p\nfunc main() Record[paid Column] { return {paid: [10, 20, 40]} }\n";
    let project = project().with("numbers.lane", numbers);
    project.lane("run p.lane --entry report --arg t=t.csv").exits(0).prints("4\n1\n");
    project.lane("run numbers.lane --output n.parquet").exits(0);
    project
        .lane("run p.lane --entry report --arg t=t.csv --arg t.paid=n.parquet:paid")
        .exits(0)
        .prints("40\n10\n");
    project.lane("run p.lane --entry report --arg t=n.parquet").exits(4).says("region");
    project.lane("run p.lane --entry report --arg t=3").exits(3).says("takes a whole table");
    project.lane("run p.lane --entry report").exits(3).says("--arg t=FILE.csv");
}

#[test]
fn a_golden_file_covers_labels_and_compared_texts() {
    let verify = "verify p.lane --entry report --arg t=t.csv --golden p.golden";
    let project = project();
    project.lane(&format!("{verify} --update")).exits(0);
    assert!(project.read("p.golden").contains("arg \"t=t.csv\""));
    project.lane(verify).exits(0);
    let changes = |project: &Project| {
        let golden = project.lane(&format!("{verify} --format json")).exits(5).json()["golden"].clone();
        (golden["program_changed"] == true, !golden["changed_inputs"].as_array().unwrap().is_empty())
    };
    let project = project.with("t.csv", SALES.replace("west", "north"));
    assert_eq!(changes(&project), (false, true));
    let project = project.with("t.csv", SALES.replace("east,SEA", "east,AIR"));
    assert_eq!(changes(&project), (false, true));
    assert!(changes(&project.with("t.csv", SALES).with("p.lane", REPORT.replace("AIR", "SEA"))).0);
}

#[test]
fn lowering_lists_labels_as_inputs_and_refuses_them_in_c() {
    let text = "package p
func main() Column {
    t := table(file: \"t.csv\")
    totals := fsum(t.paid, key: key(t.region, t.mode), where: t.mode != \"AIR\")
    return lookup(totals, at: key(t.region, t.mode))
}
";
    let project = Project::new().with("p.lane", text);
    let listings = ["--emit plan", "--target device"]
        .map(|flags| project.lane(&format!("lower p.lane {flags}")).exits(0).stdout);
    insta::assert_snapshot!(listings.join("\n"));
    for emit in ["kernels", "json", "tape"] {
        project.lane(&format!("lower p.lane --emit {emit}")).exits(0);
    }
    project.lane("lower p.lane --emit c").exits(4).says("cannot compare one with a text").says("p.lane:4:");
    let project = project.with("p.lane", text.replace(", where: t.mode != \"AIR\"", ""));
    project.lane("lower p.lane --emit c").exits(4).says("cannot `lookup`").says("p.lane:5:");
}
