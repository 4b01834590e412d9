//! Matrices from `.npy` files, tables and arguments, and their checksums.

use lanekeeper_base::source::{ColumnRange, FileSource, ReadAs};
use lanekeeper_base::table_options::HeaderLine;
use lanekeeper_data::{Column, Npy, ReadError};

use crate::harness::Project;

const PRICES: &str = "day,A,B,C\nmon,1.5,2,3\ntue,4,5,6.25\n";

/// A file of version 1 with this shape, whose elements are stored in the order given.
fn npy(shape: &str, fortran_order: &str, stored: impl IntoIterator<Item = f64>) -> Vec<u8> {
    let dictionary = format!("{{'descr': '<f8', 'fortran_order': {fortran_order}, 'shape': {shape}, }}");
    let mut bytes = b"\x93NUMPY\x01\x00\x76\x00".to_vec();
    bytes.extend(format!("{dictionary:<117}\n").bytes());
    bytes.extend(stored.into_iter().flat_map(f64::to_le_bytes));
    bytes
}

fn one_to_six(shape: &str) -> Vec<u8> {
    npy(shape, "False", (1..=6).map(f64::from))
}

fn matrix_source(project: &Project, from: Option<&str>, to: Option<&str>) -> FileSource {
    let range = ColumnRange { from: from.map(str::to_owned), to: to.map(str::to_owned) };
    FileSource { read_as: ReadAs::Matrix(range), ..FileSource::new(project.path("t.csv"), None) }
}

fn read(source: FileSource) -> Result<Column, ReadError> {
    Ok(lanekeeper_data::read(&[source], Default::default())?.columns.remove(0).0)
}

fn read_table(text: &str, from: Option<&str>, to: Option<&str>) -> Result<Column, ReadError> {
    let project = Project::new().with("t.csv", text);
    read(matrix_source(&project, from, to))
}

fn rows(matrix: &Column) -> Vec<&[f64]> {
    matrix.chunks(matrix.width()).collect()
}

#[test]
fn any_range_of_elements_is_the_same_in_either_storage_order() {
    // The shapes go past one tile in each direction.
    for (height, width) in [(2, 3), (3, 35), (8200, 17)] {
        let count: u32 = height * width;
        let shape = format!("({height}, {width})");
        let by_columns = (0..count).map(|position| position % height * width + position / height);
        let project = Project::new()
            .with("c.npy", npy(&shape, "False", (0..count).map(f64::from)))
            .with("f.npy", npy(&shape, "True", by_columns.map(f64::from)));
        for name in ["c.npy", "f.npy"] {
            let array = Npy::open(&project.path(name)).unwrap();
            for range in [0..count, 1..count - 1, count / 2 + 1..count, 4..5, 3..3, count..count] {
                let part = array.read(range.start.into()..range.end.into()).unwrap();
                assert_eq!(part.width(), width as usize);
                assert!(part.iter().copied().eq(range.clone().map(f64::from)), "{name} {shape} {range:?}");
            }
        }
    }
}

#[test]
fn a_file_gives_its_shape_to_a_source_and_to_an_argument() {
    let text = "package p
        func from_source() Matrix { return source(file: \"m.npy\") * 2 }
        func from_argument(m Matrix) Matrix { return m * 2 }\n";
    for (file, expected) in [
        (one_to_six("(2, 3)"), "2 4 6\n8 10 12\n"),
        (npy("(2, 3)", "True", (1..=6).map(f64::from)), "2 6 10\n4 8 12\n"),
        (one_to_six("(1, 6)"), "2 4 6 8 10 12\n"),
        (npy("()", "False", [1.25]), "2.5\n"),
    ] {
        let project = Project::new().with("p.lane", text).with("m.npy", file);
        for entry in ["from_source", "from_argument --arg m=m.npy"] {
            let ran = project.lane(&format!("run p.lane --entry {entry}")).exits(0);
            assert_eq!(ran.stdout.replace(".0", ""), expected, "{entry}");
        }
    }
}

#[test]
fn a_whole_table_is_an_argument_only_for_a_matrix() {
    let text = "package p
        func matrix(m Matrix) Matrix { return transpose(m) }
        func column(m Column) Column { return m }\n";
    let project = Project::new().with("p.lane", text).with("t.csv", "a,b\n0.5,1.5\n2.5,3.5\n");
    assert_eq!(project.lane("run p.lane --entry matrix --arg m=t.csv").exits(0).stdout, "0.5 2.5\n1.5 3.5\n");
    assert_eq!(project.lane("run p.lane --entry matrix --arg m=t.csv:b").exits(0).stdout, "1.5 3.5\n");
    project.lane("run p.lane --entry column --arg m=t.csv").exits(4).says("name one of its columns");
}

#[test]
fn an_array_that_is_no_matrix_is_refused() {
    let mut messages = Vec::new();
    for shape in ["(1, 2, 3)", "(0, 3)", "(3, 0)", "(2, 4)", "(4294967296, 4294967296)"] {
        let project = Project::new().with("m.npy", one_to_six(shape));
        let message = Npy::open(&project.path("m.npy")).err().unwrap().to_string();
        messages.push(message.split_once("m.npy: ").unwrap().1.to_owned());
    }
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn every_way_of_saving_a_table_gives_the_same_matrix() {
    for text in [
        "a,b\n1.5,2\n3,-4\n",
        "\u{feff}a,b,\r\n1.5,2,\r\n\r\n3,-4,\r\n",
        "a;b\n1,5;2\n3;-4\n",
        "a\tb\n1.5\t2\n3\t-4",
        "Prices, daily\n2024\n\na,b\n1.5,2\n3,-4\n",
        "# a,b\n1.5e+00,2.0e+00\n3.0e+00,-4.0e+00\n",
        "3M,10Y\n1.5,2\n3,-4\n",
        "a,2020\n1.5,2\n3,-4\n",
        "a,a\n\"1.5\",2\n3,-4\n",
    ] {
        assert_eq!(rows(&read_table(text, None, None).unwrap()), [[1.5, 2.0], [3.0, -4.0]], "{text:?}");
    }
    assert_eq!(rows(&read_table("x\n1,5\n2,5\n", None, None).unwrap()), [[1.5], [2.5]]);
}

#[test]
fn a_range_includes_both_ends_and_either_may_be_left_out() {
    assert_eq!(rows(&read_table(PRICES, Some("A"), Some("b")).unwrap()), [[1.5, 2.0], [4.0, 5.0]]);
    assert_eq!(rows(&read_table(PRICES, Some("B"), None).unwrap()), [[2.0, 3.0], [5.0, 6.25]]);
    assert_eq!(rows(&read_table(PRICES, Some("B"), Some("B")).unwrap()), [[2.0], [5.0]]);
    assert_eq!(rows(&read_table("a,b,note\n1,2,x\n", None, Some("b")).unwrap()), [[1.0, 2.0]]);
}

#[test]
fn options_apply_to_every_column_of_a_matrix() {
    let project = Project::new().with("t.csv", "1,NA\n,4\n");
    let mut source = matrix_source(&project, None, None);
    source.options.header = HeaderLine::Absent;
    source.options.missing = Some(9f64.to_bits());
    assert_eq!(rows(&read(source).unwrap()), [[1.0, 9.0], [9.0, 4.0]]);
}

#[test]
fn a_matrix_and_a_column_come_from_one_table() {
    let project = Project::new().with("t.csv", PRICES);
    let column = FileSource::new(project.path("t.csv"), Some("A"));
    let sources = [matrix_source(&project, Some("B"), None), column.clone()];
    let reading = lanekeeper_data::read(&sources, Default::default()).unwrap();
    assert_eq!(rows(&reading.columns[0].0), [[2.0, 3.0], [5.0, 6.25]]);
    assert_eq!(reading.columns[1].0[..], [1.5, 4.0]);
    let refused =
        lanekeeper_data::read(&[column, matrix_source(&project, Some("A"), Some("Z"))], Default::default());
    assert_eq!(refused.err().unwrap().source, 1);
}

#[test]
fn a_table_that_is_no_matrix_is_refused() {
    let mut messages = Vec::new();
    for (text, from, to) in [
        (PRICES, None, None),
        (PRICES, Some("C"), Some("A")),
        (PRICES, Some("A"), Some("Z")),
        (",a,b\n0,1,2\n", None, None),
        ("1.5,2\n3,4\n", None, None),
        ("nan,2\n3,4\n", None, None),
        ("1,2\n3,x\n5,6\n", None, None),
        ("a,b,c\n1,2\n", None, None),
        ("a,b\n1,2\n3,\n", None, None),
        ("a,b\n", None, None),
    ] {
        let message = read_table(text, from, to).unwrap_err().to_string();
        messages.push(format!("{text:?}\n  {}", &message[message.find("t.csv").unwrap()..]));
    }
    insta::assert_snapshot!(messages.join("\n"));
}

fn blessed_program(annotation: &str) -> String {
    format!(
        "package p\n\nfunc main() exact Matrix {{\n    {annotation}m := source(file: \"m.npy\")\n    return m\n}}\n"
    )
}

#[test]
fn a_checksum_covers_the_width_unless_it_is_one() {
    let fnv = |bytes: &[u8]| {
        bytes.iter().fold(0x811c_9dc5_u32, |hash, &byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
    };
    let elements: Vec<u8> = (1..=6).map(f64::from).flat_map(f64::to_le_bytes).collect();
    let of_column = fnv(&elements);
    let of_matrix = fnv(&[&elements[..], &3u64.to_le_bytes()].concat());
    for (checksum, shape, status) in [
        (of_matrix, "(2, 3)", 0),
        (of_matrix, "(3, 2)", 4),
        (of_column, "(2, 3)", 4),
        (of_column, "(6, 1)", 0),
        (of_column, "(6,)", 0),
    ] {
        let text = blessed_program(&format!("@bless({checksum:#010x}) "));
        Project::new().with("p.lane", text).with("m.npy", one_to_six(shape)).lane("run p.lane").exits(status);
    }
}

#[test]
fn blessing_pins_the_shape_and_not_the_storage_order() {
    let project = Project::new().with("p.lane", blessed_program("")).with("m.npy", one_to_six("(2, 3)"));
    project.lane("bless p.lane").exits(0);
    let project = project.with("m.npy", npy("(2, 3)", "True", [1.0, 4.0, 2.0, 5.0, 3.0, 6.0]));
    project.lane("run p.lane").exits(0);
    project.with("m.npy", one_to_six("(3, 2)")).lane("run p.lane").exits(4).says("blake3:");
}
