//! Data files, in and out. `tests/numpy.rs` holds the `.npy` format to NumPy itself.

use lanekeeper_base::source::{FileSource, ReadAs};
use lanekeeper_data::{Column, Named, Npy, ReadError};
use proptest::prelude::*;

use crate::harness::{Project, program};

const CLEAN: &str = "region,unit_price\nwest,24.621\nÅland,0.1\n\"east, far\",1e16\nwest,-1234.5\n";
const EUROPEAN: &str = "region;unit_price\nwest;24,621\nÅland;0,1\neast, far;1E+16\nwest;-1.234,5\n";

fn column(project: &Project, name: &str) -> FileSource {
    FileSource::new(project.path("t.csv"), Some(name))
}

fn read(sources: &[FileSource]) -> Result<Vec<Column>, ReadError> {
    Ok(lanekeeper_data::read(sources, Default::default())?
        .columns
        .into_iter()
        .map(|(column, _)| column)
        .collect())
}

fn bits(elements: &[f64]) -> Vec<u64> {
    elements.iter().map(|element| element.to_bits()).collect()
}

/// Reads the column `x` of a file that holds `text`.
fn read_x(text: &str, missing: Option<f64>) -> Result<Column, ReadError> {
    let project = Project::new().with("t.csv", text);
    let mut source = column(&project, "x");
    source.options.missing = missing.map(f64::to_bits);
    Ok(read(&[source])?.remove(0))
}

/// The message for a `t.csv` that is refused, without the file's scratch folder.
fn refusal_of_x(text: &str, missing: Option<f64>) -> String {
    let message = read_x(text, missing).unwrap_err().to_string();
    let start_of_path = if message.starts_with("cannot read ") { "cannot read ".len() } else { 0 };
    format!("{}{}", &message[..start_of_path], &message[message.find("t.csv").unwrap()..])
}

#[test]
fn every_way_of_saving_gives_the_clean_files_bits() {
    let texts = [
        CLEAN.to_owned(),
        EUROPEAN.to_owned(),
        EUROPEAN.replace(';', "\t"),
        format!("sep=;\n{EUROPEAN}"),
        format!("Region\nSales, by region,,,\n,\n\n{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "\n\n,\n \n"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.trim_end().to_owned(),
        format!("{CLEAN}\x1a"),
        CLEAN.replace("region,unit_price", " REGION , \"Unit Price\""),
        CLEAN.replace("west,-1234.5", " west\u{a0},\"−1,234.50\""),
        CLEAN.replace("1234", "1 234"),
    ];
    for text in texts {
        let marked = format!("\u{feff}{text}");
        let mut encodings = vec![
            text.clone().into_bytes(),
            marked.clone().into_bytes(),
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        ];
        if let Ok(latin_1) = text.chars().map(u8::try_from).collect() {
            encodings.push(latin_1);
        }
        for bytes in encodings {
            let project = Project::new().with("t.csv", bytes);
            let key = column(&project, "region");
            let price = column(&project, "unit_price");
            let sources = [FileSource { read_as: ReadAs::Key, ..key }, price.clone(), price];
            let columns = read(&sources).unwrap_or_else(|error| panic!("{text:?}: {error}"));
            assert_eq!(**columns[0].key_texts().unwrap(), ["east, far", "west", "Åland"], "{text:?}");
            assert_eq!(*columns[0], [1.0, 2.0, 0.0, 1.0]);
            assert_eq!(bits(&columns[1]), bits(&[24.621, 0.1, 1e16, -1234.5]), "{text:?}");
            assert_eq!(columns[1].as_ptr(), columns[2].as_ptr());
            assert_eq!(*read(&sources[..1]).unwrap()[0], *columns[0], "{text:?}");
        }
    }
}

#[test]
fn the_rest_of_a_column_decides_what_a_mark_means() {
    for (text, expected) in [
        ("x\n1.234\n5\n", [1.234, 5.0]),
        ("x\n1,234\n0,5\n", [1.234, 0.5]),
        ("x;y\n1,234;1\n5;1\n", [1.234, 5.0]),
        ("x;y\n1.234;1\n0.5;1\n", [1.234, 0.5]),
        ("x;y\n-1.001;1\n2.000,5;1\n", [-1001.0, 2000.5]),
        ("x,y\n\"1,234,567\",1\n\"1,234\",1\n", [1234567.0, 1234.0]),
        (
            "x\n9007199254740993.000000000000000000001\n2.4703282292062328e-324\n",
            [9007199254740994.0, 5e-324],
        ),
    ] {
        assert_eq!(*read_x(text, None).unwrap(), expected, "{text}");
    }
}

#[test]
fn a_refusal_names_the_place_and_the_cause() {
    let texts = [
        "x,y\n1,1\n\"1,234\",1\n",
        "x\n2.5\n1,234\n",
        "x;y\n1.234;1\n",
        "x;y\n1.5;1\n1,5;1\n",
        "Title\r\rx,y\r1,1\r\r,1\r",
        "x,y\r\n1,\"a\r\nb\"\r\nn/a,1\r\n",
        "x\n25.12.2026\n",
        "x\n1 2\n",
        "x\n(41.5)\n",
        "y,x\na,1\nTotal,\n",
        "x\n1e999\n",
        "x,y\n1,2\n1,234,5\n",
        "x,y\n1,2\n1,234,\n",
        "x,y\n1,2\n3",
        "x,y\n1,\"open\n2,b\n",
        "y,x\na,1\nb,2\nTotal,3\n",
        "Title\na;b\n1,5;2,5\n",
        "x,x\n1,2\n",
        "x,y\n",
        "\n\n",
    ];
    let refusals = texts.map(|text| format!("{text:?}\n{}\n", refusal_of_x(text, None)));
    insta::assert_snapshot!(refusals.join("\n"));
}

#[test]
fn missing_fills_gaps_only() {
    assert_eq!(*read_x("x,y\n,1\n,\n2,\n", Some(-1.0)).unwrap(), [-1.0, 2.0]);
    assert_eq!(*read_x("x\n1\n\"\"\n2\n\n", Some(-1.0)).unwrap(), [1.0, -1.0, 2.0]);
    insta::assert_snapshot!(refusal_of_x("x\n1\n\n2\n", Some(-1.0)), @"t.csv, row 3, column `x`: this may be a blank row or an empty cell; give `blank_rows: skip` or `blank_rows: keep`");
    assert!(read_x("x,y\nunknown,1\n", Some(-1.0)).is_err());
}

#[test]
fn an_error_belongs_to_the_source_that_met_it() {
    let project = Project::new().with("t.csv", CLEAN);
    let price = column(&project, "unit_price");
    let region = column(&project, "region");
    assert_eq!(read(&[price.clone(), price, region]).unwrap_err().source, 2);
}

#[cfg(unix)]
#[test]
fn a_pipe_and_a_folder_are_refused_without_waiting() {
    let project = Project::new().with("folder.npy/inside", "");
    assert!(std::process::Command::new("mkfifo").arg(project.path("t.csv")).status().unwrap().success());
    assert!(read(&[column(&project, "x")]).unwrap_err().to_string().contains("pipe"));
    assert!(Npy::open(&project.path("folder.npy")).err().unwrap().to_string().contains("it is a folder"));
}

#[test]
fn part_of_an_array_is_read_and_a_short_file_is_refused() {
    let project = Project::new();
    let elements = [0.1, 0.2, 0.3, 0.4];
    let path = project.path("x.npy");
    lanekeeper_data::write(&path, &[Named { name: "x", elements: &elements, width: 1, key: None }]).unwrap();
    let array = Npy::open(&path).unwrap();
    let whole = std::fs::read(&path).unwrap();
    let part = array.read(1..3).unwrap();
    assert_eq!(array.length(), 4);
    assert_eq!(*part, elements[1..3]);
    assert!(array.read(4..4).unwrap().is_empty() && array.read(3..5).is_err());
    for length in 7..whole.len() {
        std::fs::write(project.path("short.npy"), &whole[..length]).unwrap();
        assert!(
            Npy::open(&project.path("short.npy")).err().unwrap().to_string().contains("cut short"),
            "{length}"
        );
    }
}

#[test]
fn a_record_goes_to_a_table_or_a_folder() {
    let text = program(
        "k := source(file: \"t.csv\", column: \"k\", as: key)
         x := source(file: \"t.csv\", column: \"x\")
         return {totals: fsum_by(x, key: k, groups: groups(k)), rows: len(x)}",
    );
    let project = Project::new()
        .with("p.lane", text.replace("() Float", "() Record[totals Column[Float], rows Float]"))
        .with("t.csv", "k,x\n\"b, c\",0.1\n=1+1,1e20\n\"b, c\",0.2\n");
    project.lane("run p.lane --output out.csv").exits(0);
    assert_eq!(project.read("out.csv"), "k,totals,rows\n'=1+1,1e20,3.0\n\"b, c\",0.30000000000000004,\n");
    project.lane("run p.lane --output new/out").exits(0);
    assert_eq!(*Npy::open(&project.path("new/out/rows.npy")).unwrap().read(0..1).unwrap(), [3.0]);
    insta::assert_snapshot!(project.transcript(&[
        "run p.lane --output out.npy",
        "run p.lane --output out.txt",
        "run p.lane --output absent/out.csv",
        "run p.lane --output t.csv/",
    ]));
}

proptest! {
    #[test]
    fn written_numbers_read_back_to_their_bits(elements in prop::collection::vec(prop::num::f64::ANY, 1..50)) {
        let project = Project::new();
        lanekeeper_data::write(&project.path("t.csv"), &[Named { name: "x", elements: &elements, width: 1, key: None }]).unwrap();
        let expected = elements.iter().map(|&element| lanekeeper_base::number::canonical_bits(element));
        prop_assert_eq!(bits(&read(&[column(&project, "x")]).unwrap()[0]), expected.collect::<Vec<_>>());
    }

    #[test]
    fn any_text_gives_a_column_or_a_message(text in "x[,;\t]?y?\n[-0-9,.;e \t\"'−é\r\n]{0,30}") {
        match read_x(&text, None) {
            Ok(column) => prop_assert!(!column.is_empty()),
            Err(error) => prop_assert!(error.to_string().contains("t.csv")),
        }
    }
}
