//! The fields of a CSV table, as numbers, dates and labels.

use lanekeeper_base::source::{FileSource, ReadAs};
use lanekeeper_data::Column;

use crate::harness::{Project, program};

/// Reads some fields of a file that holds `text`. An error is given from the file's name on.
fn read(text: &str, fields: &[(&str, ReadAs)]) -> Result<Vec<Column>, String> {
    let project = Project::new().with("t.csv", text);
    let source = |(name, read_as): &(&str, ReadAs)| FileSource {
        read_as: read_as.clone(),
        ..FileSource::new(project.path("t.csv"), Some(name))
    };
    let sources: Vec<FileSource> = fields.iter().map(source).collect();
    match lanekeeper_data::read(&sources, Default::default()) {
        Ok(reading) => Ok(reading.columns.into_iter().map(|(column, _)| column).collect()),
        Err(error) => Err(error.to_string().split_once("t.csv").unwrap().1.to_owned()),
    }
}

fn numbers(text: &str, name: &str) -> Result<Vec<f64>, String> {
    Ok(read(text, &[(name, ReadAs::Field)])?[0].to_vec())
}

/// The label of each row.
fn labels(text: &str, name: &str) -> Result<Vec<String>, String> {
    let column = read(text, &[(name, ReadAs::FieldLabels)])?.remove(0);
    Ok(column.iter().map(|&key| column.key_texts().unwrap()[key as usize].clone()).collect())
}

#[test]
fn one_column_gives_both_numbers_and_labels() {
    let text = "Shelf No,kind\n10,NA\n 9 ,\n9.0,b\n10,\" b\"\n";
    let fields =
        [("shelf_no", ReadAs::Field), ("shelf_no", ReadAs::FieldLabels), ("kind", ReadAs::FieldLabels)];
    let columns = read(text, &fields).unwrap();
    assert_eq!(*columns[0], [10.0, 9.0, 9.0, 10.0]);
    assert_eq!(*columns[1], [2.0, 0.0, 1.0, 2.0]);
    assert_eq!(**columns[1].key_texts().unwrap(), ["9", "9.0", "10"]);
    assert_eq!(*columns[2], [1.0, 0.0, 2.0, 2.0]);
    assert_eq!(**columns[2].key_texts().unwrap(), ["", "NA", "b"]);
}

#[test]
fn every_field_finds_the_header_below_a_title() {
    let table = "site;day;used\nnorth;1998-09-02;1,5\nsite;1998-09-03;2\n";
    for title in ["", "Site\n", "Used;;\n;;\n", "Day\n2024-01-01\n\n", "Used;;\n2024-01-01;;\n"] {
        let text = format!("{title}{table}");
        assert_eq!(labels(&text, "site").unwrap(), ["north", "site"], "{title:?}");
        assert_eq!(numbers(&text, "day").unwrap(), [10_471.0, 10_472.0], "{title:?}");
        assert_eq!(numbers(&text, "used").unwrap(), [1.5, 2.0], "{title:?}");
        assert_eq!(labels(&text, "used").unwrap(), ["1,5", "2"], "{title:?}");
    }
}

#[test]
fn a_label_may_be_the_name_of_its_column_but_a_second_header_is_refused() {
    assert_eq!(labels("kind,note\nkind,a\nb,c\n", "kind").unwrap(), ["kind", "b"]);
    for second in ["kind,note", "\u{feff}Kind,Note"] {
        let refusal = labels(&format!("kind,note\nkind,a\n{second}\nb,c\n"), "kind").unwrap_err();
        assert!(
            refusal.starts_with(", row 3, column `kind`: this row looks like a second header"),
            "{refusal}"
        );
    }
}

#[test]
fn dates_are_never_skipped_as_a_title() {
    let text = "k,day\na,1998-09-02\nk,day,note\nb,1998-09-03,new\n";
    for read_as in [ReadAs::Numbers, ReadAs::Field, ReadAs::FieldLabels] {
        assert!(read(text, &[("day", read_as)]).unwrap_err().contains("and so does row 1"));
    }
}

#[test]
fn an_exact_name_wins_over_one_that_differs_in_case() {
    assert_eq!(numbers("Net,net\n1,2\n", "net").unwrap(), [2.0]);
}

#[test]
fn a_refused_field_names_the_cause() {
    let cases = [
        "x\n1998-09-02\n7\n",
        "x\n7\n1998-09-02\n",
        "x\n1998-09-02\nsoon\n",
        "x\n1998-02-30\n",
        "x\n02/09/1998\n",
        "x\n2.9.1998 06:00\n",
        "x\n\"Oct 2, 1998\"\n",
        "x\nA12\n",
        "X,x_\n1,2\n",
    ];
    let mut refusals: Vec<String> = cases.iter().map(|text| numbers(text, "x").unwrap_err()).collect();
    refusals.push(numbers("Region,Unit Price\na,2\n", "unit_prize").unwrap_err());
    insta::assert_snapshot!(format!("t.csv{}", refusals.join("\nt.csv")));
}

#[test]
fn the_names_for_completion_are_those_of_the_header() {
    let project = Project::new().with("t.csv", "Sales, 2024\n\n;Region;Unit Price\n0;a;1,5\n");
    let names = lanekeeper_data::column_names(&FileSource::new(project.path("t.csv"), None));
    assert_eq!(names.unwrap(), ["Region", "Unit Price"]);
}

#[test]
fn two_spellings_of_a_field_never_stand_for_one_of_two_columns() {
    let run = |text: &str, result: &str| {
        let body = format!("t := table(file: \"t.csv\")\n    return {result}");
        Project::new().with("t.csv", text).with("p.lane", program(&body)).lane("run p.lane")
    };
    assert_eq!(run("Price,size\n1,20\n", "t.Price + t.price").exits(0).stdout, "2\n");
    let both = "Price,price\n1,20\n";
    assert_eq!(run(both, "t.price + t.price").exits(0).stdout, "40\n");
    for result in ["t.Price + t.price", "t.price + t.Price"] {
        run(both, result).exits(4).says("`Price` and `price`").says("`source`");
    }
}
