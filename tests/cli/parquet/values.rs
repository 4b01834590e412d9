//! What each type, encoding and codec gives.

use lanekeeper_base::control::Control;
use lanekeeper_base::source::ColumnRange;
use parquet::basic::{Compression, Encoding};
use parquet::file::properties::WriterVersion;

use super::*;

fn bits(elements: &[f64]) -> Vec<u64> {
    elements.iter().map(|element| element.to_bits()).collect()
}

/// The column gives these numbers and labels, from a dictionary and from plain pages.
#[track_caller]
fn gives(field: &str, cells: &str, numbers: &[f64], labels: &str) {
    for has_dictionary in [true, false] {
        let properties = WriterProperties::builder().set_dictionary_enabled(has_dictionary);
        let file = writing::file(&format!("optional {field};"), &[cells], 100, properties);
        if !numbers.is_empty() {
            assert_eq!(bits(&read_x(&file, ReadAs::Field, Some(-1.0)).unwrap()), bits(numbers));
        }
        assert_eq!(labels_of_rows(&read_x(&file, ReadAs::FieldLabels, None).unwrap()), labels);
    }
}

#[test]
fn integers_and_floats_are_exact_and_have_their_shortest_spelling() {
    gives("boolean x", "true|null|false", &[1.0, -1.0, 0.0], "true||false");
    gives("int32 x (INT_8)", "-128|7", &[-128.0, 7.0], "-128|7");
    gives("int32 x (UINT_32)", "-1", &[4_294_967_295.0], "4294967295");
    gives("int64 x (UINT_64)", "-9223372036854775808", &[2f64.powi(63)], "9223372036854775808");
    gives("int64 x", "3|-9007199254740994", &[3.0, -9_007_199_254_740_994.0], "3|-9007199254740994");
    gives("int64 x", "9007199254740993|9007199254740992", &[], "9007199254740993|9007199254740992");
    gives("double x", "-0|0|7|0.1|1e300|NaN", &[-0.0, 0.0, 7.0, 0.1, 1e300, f64::NAN], "0|0|7|0.1|1e300|nan");
    gives("float x", "0.1|-inf", &[0.1f32.into(), f64::NEG_INFINITY], "0.1|-inf");
    gives("fixed_len_byte_array(2) x (FLOAT16)", "0x662e|0x00c0", &[0.099_975_585_937_5, -2.0], "0.1|-2");
    gives("double x", "null|null", &[-1.0, -1.0], "|");
}

#[test]
fn decimals_are_rounded_once() {
    gives("int32 x (DECIMAL(9,2))", "35|-1050|700|0", &[0.35, -10.5, 7.0, 0.0], "0.35|-10.5|7|0");
    // Converting this integer before dividing would round it twice, to the number below.
    gives("int64 x (DECIMAL(18,2))", "9007199254740993", &[90_071_992_547_409.94], "90071992547409.93");
    gives(
        "fixed_len_byte_array(3) x (DECIMAL(6,3))",
        "0xffffff|0x000100|0x800001",
        &[-0.001, 0.256, -8388.607],
        "-0.001|0.256|-8388.607",
    );
    gives("binary x (DECIMAL(20,1))", "0xff|0x0080", &[-0.1, 12.8], "-0.1|12.8");
    let wide = format!("0x{}fb", "ff".repeat(31));
    gives(
        "fixed_len_byte_array(32) x (DECIMAL(76,40))",
        &wide,
        &[-5e-40],
        &format!("-0.{}5", "0".repeat(39)),
    );
}

#[test]
fn dates_and_times_are_days_since_1970() {
    gives("int32 x (DATE)", "10471|-1", &[10471.0, -1.0], "1998-09-02|1969-12-31");
    for (unit, zeros) in [("MILLIS", "000"), ("MICROS", "000000"), ("NANOS", "000000000")] {
        let field = format!("int64 x (TIMESTAMP({unit},true))");
        gives(&field, &format!("904716000{zeros}|0"), &[10471.25, 0.0], "1998-09-02T06:00:00|1970-01-01");
    }
    gives("int96 x", "1000000000 0 2440589", &[86_401.0 / 86_400.0], "1970-01-02T00:00:01");
}

#[test]
fn texts_are_trimmed_and_read_as_cells_are() {
    gives("binary x (STRING)", " 1.5 |NA||null|1e3", &[1.5, -1.0, -1.0, -1.0, 1000.0], "1.5|NA|||1e3");
    gives("binary x", "1998-09-02 06:00:00", &[10471.25], "1998-09-02 06:00:00");
    let uuid = "0x000102030405060708090a0b0c0d0e0f";
    gives("fixed_len_byte_array(16) x (UUID)", uuid, &[], "00010203-0405-0607-0809-0a0b0c0d0e0f");
}

#[test]
fn a_field_and_a_key_number_their_labels_as_in_csv() {
    let file = one_column("optional binary x (STRING);", "10|null|9| 10|");
    let field = read_x(&file, ReadAs::FieldLabels, Some(5.0)).unwrap();
    assert_eq!(field.key_texts().unwrap()[..], ["", "9", "10"]);
    assert_eq!(field[..], [2.0, 0.0, 1.0, 2.0, 0.0]);
    let key = read_x(&file, ReadAs::Key, Some(5.0)).unwrap();
    assert_eq!(key.key_texts().unwrap()[..], ["10", "9"]);
    assert_eq!(key[..], [0.0, 5.0, 1.0, 0.0, 5.0]);
}

#[test]
fn every_encoding_codec_and_thread_count_gives_the_same_columns() {
    // These are enough values for threads to start.
    const ROWS: usize = 17_000;
    let number = |row: usize| (row % 7 != 3 && row / 100 != 5).then_some(row * row % 1009);
    let label = |row: usize| number(row).map(|number| format!("{number}{}", "z".repeat(number % 20)));
    let integers = cells(ROWS, |row| number(row).map_or("null".into(), |number| number.to_string()));
    let texts = cells(ROWS, |row| label(row).unwrap_or("null".into()));
    let expected: Vec<f64> = (0..ROWS).map(|row| number(row).map_or(0.5, |number| number as f64)).collect();

    let small_pages =
        || WriterProperties::builder().set_data_page_row_count_limit(500).set_write_batch_size(100);
    let encoded = |integers, texts| {
        let properties =
            small_pages().set_writer_version(WriterVersion::PARQUET_2_0).set_dictionary_enabled(false);
        properties.set_column_encoding("n".into(), integers).set_column_encoding("s".into(), texts)
    };
    let ways = [
        small_pages().set_compression(Compression::SNAPPY),
        // The dictionary fills up, and the rest of each chunk is plain.
        small_pages()
            .set_dictionary_page_size_limit(900)
            .set_compression(Compression::ZSTD(Default::default())),
        encoded(Encoding::DELTA_BINARY_PACKED, Encoding::DELTA_BYTE_ARRAY)
            .set_compression(Compression::LZ4_RAW),
        encoded(Encoding::BYTE_STREAM_SPLIT, Encoding::DELTA_LENGTH_BYTE_ARRAY),
    ];
    for (properties, threads) in ways.into_iter().zip([1, 3, 2, 5]) {
        let fields = "optional int64 n; optional binary s (STRING);";
        let project = saved(&writing::file(fields, &[&integers, &texts], 3000, properties));
        let sources = [
            source(&project, "N", ReadAs::Field, Some(0.5)),
            source(&project, "s", ReadAs::FieldLabels, None),
        ];
        let control = Control::default();
        let columns = read_all(&sources, ReadContext { control: &control, threads }).unwrap();
        assert!(columns[0][..] == expected, "{threads} threads");
        assert!(labels_of_rows(&columns[1]) == texts.replace("null", ""), "{threads} threads");
        assert!(columns[1].key_texts().unwrap().is_sorted_by(|label, next| label < next));
        assert!(control.progress() > 0.99);

        control.stop();
        assert!(read_all(&sources, ReadContext { control: &control, threads }).is_err());
    }
}

#[test]
fn flat_columns_beside_a_nested_one_make_a_matrix_and_are_listed() {
    let fields =
        "optional group tags { repeated int32 a; optional int32 b; } required int32 p; required double q;";
    let project =
        saved(&writing::file(fields, &["8|9", "8|9", "1|2", "0.5|1.5"], 1, WriterProperties::builder()));
    let range = ColumnRange { from: Some("p".into()), to: None };
    let matrix = FileSource { column: None, ..source(&project, "", ReadAs::Matrix(range), None) };
    assert_eq!(lanekeeper_data::column_names(&matrix).unwrap(), ["tags", "p", "q"]);
    let matrix = read_all(&[matrix], ReadContext::default()).unwrap().remove(0);
    assert_eq!((&matrix[..], matrix.width()), (&[1.0, 0.5, 2.0, 1.5][..], 2));
}

#[test]
fn a_program_reads_parquet_under_any_name() {
    let file = one_column("required double unit_price;", "0.5|2");
    let text = crate::harness::program("return fsum(table(file: \"part-0\").UnitPrice)");
    let ran = Project::new().with("part-0", file).with("a.lane", text).lane("run a.lane").exits(0);
    assert!(ran.stdout.contains("2.5"), "{}", ran.stdout);
}
