//! Files and values that are refused.

use std::fs;

use insta::assert_snapshot;
use parquet::basic::{Compression, Encoding};
use parquet::file::properties::WriterVersion;

use super::*;
use crate::harness::program;

#[test]
fn a_refused_value_is_named_with_its_row_and_column() {
    let mut messages = String::new();
    for (field, cells, read_as) in [
        ("optional double x;", "1|null", ReadAs::Field),
        ("optional binary x (STRING);", "a|null", ReadAs::Key),
        ("optional binary x (STRING);", "a| ", ReadAs::Key),
        ("optional int64 x;", "1|9007199254740993|null", ReadAs::Field),
        ("optional int64 x;", "1|null|9007199254740993", ReadAs::Field),
        ("required int64 x (UINT_64);", "-1", ReadAs::Numbers),
        ("required binary x (STRING);", "1|west", ReadAs::Field),
        ("required binary x (STRING);", "n/a", ReadAs::Field),
        ("required binary x (STRING);", "1e999", ReadAs::Field),
        ("required binary x (STRING);", "1|1998-09-02", ReadAs::Field),
        ("required binary x;", "0xff", ReadAs::FieldLabels),
        ("required int32 x (DATE);", "2147483647", ReadAs::FieldLabels),
        ("required int64 x (TIME(NANOS,true));", "1", ReadAs::Field),
        ("repeated int32 x;", "1", ReadAs::Field),
        ("optional group x { optional int32 a; }", "1", ReadAs::Field),
        ("required int32 y;", "1", ReadAs::Field),
    ] {
        messages += &(read_x(&one_column(field, cells), read_as, None).unwrap_err() + "\n");
    }
    assert_snapshot!(messages);
}

#[test]
fn a_refused_file_is_named_with_the_cause() {
    let properties = || WriterProperties::builder().set_dictionary_enabled(false);
    let field = "required double x;";
    let good = writing::file(field, &["1|2|3"], 3, properties().set_compression(Compression::SNAPPY));
    // The first page follows the magic bytes, and its size is the second field of its header.
    let huge_page = [&good[..7], &[0xfe, 0xff, 0xff, 0xff, 0x0f], &good[8..]].concat();
    // A checksum is the fourth field, which the crate's writer leaves out. The next field's number counts from it.
    let wrong_checksum = [&good[..10], &[0x15, 0x02, 0x1c], &good[11..]].concat();
    let longer = |by: i64| {
        move |chunk: parquet::file::metadata::ColumnChunkMetaDataBuilder| {
            let chunk = chunk.build().unwrap();
            let size = chunk.compressed_size() + by;
            chunk.into_builder().set_total_compressed_size(size)
        }
    };
    let files = [
        [b"\0\0\0\0", &good[4..]].concat(),
        good[..good.len() - 1].to_vec(),
        [b"PARE", &good[4..good.len() - 4], b"PARE"].concat(),
        [&good[..good.len() - 8], b"\xff\xff\xff\x7fPAR1"].concat(),
        writing::file(field, &[], 1, properties()),
        writing::with_footer(&good, 2, |chunk| chunk),
        writing::with_footer(&good, 1_000_000, |chunk| chunk),
        writing::with_footer(&good, 1 << 50, |chunk| chunk),
        writing::with_footer(&good, 3, longer(1 << 40)),
        writing::with_footer(&good, 3, |chunk| {
            chunk.set_compression(Compression::BROTLI(Default::default()))
        }),
        writing::with_footer(&huge_page, 3, longer(4)),
        writing::with_footer(&wrong_checksum, 3, longer(2)),
    ];
    let mut messages: Vec<String> =
        files.iter().map(|file| read_x(file, ReadAs::Field, None).unwrap_err()).collect();

    let project = saved(&one_column("required int64 __index_level_0__;", "1"));
    let plain = FileSource::new(project.path("t.parquet"), None);
    let mut with_comment = plain.clone();
    with_comment.options.comment = Some("#".into());
    let matrix = FileSource { read_as: ReadAs::Matrix(Default::default()), ..plain.clone() };
    for source in [plain, with_comment, matrix] {
        messages.push(read_all(&[source], ReadContext::default()).unwrap_err());
    }
    assert_snapshot!(messages.join("\n"));
}

#[test]
fn csv_under_a_parquet_name_is_read() {
    let project = saved(b"x,y\n1,2\n3,4\n")
        .with("a.lane", program("return fsum(source(file: \"t.parquet\", column: \"y\"))"));
    assert_eq!(project.lane("run a.lane").exits(0).stdout, "6\n");
}

#[test]
fn a_schema_that_is_too_deep_to_decode_is_refused() {
    // In Thrift's compact encoding, these are an optional group `g` of one child, and an optional double `x`.
    let group = b"\x35\x02\x18\x01g\x15\x02\x00";
    let leaf = b"\x15\x0a\x25\x02\x18\x01x\x00";
    // The format's version comes first, then the header of a list of 2^17 elements.
    let start = b"\x15\x02\x19\xfc\x80\x80\x08";
    let footer = [&start[..], &group.repeat((1 << 17) - 1), leaf, b"\x16\x00\x19\x0c\x00"].concat();
    let file = [&b"PAR1"[..], &footer, &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat();
    let project = saved(&file).with("a.lane", program("return fsum(table(file: \"t.parquet\").x)"));
    project.lane("run a.lane").exits(4).says("nested more than 128 levels");

    // Groups side by side are not deep.
    let groups: String = (0..200).map(|n| format!("optional group g{n} {{ optional int32 a; }}")).collect();
    let wide =
        writing::file(&format!("{groups} required double x;"), &["1"; 201], 1, WriterProperties::builder());
    assert_eq!(read_x(&wide, ReadAs::Field, None).unwrap().len(), 1);
}

#[test]
fn two_spellings_of_a_field_never_stand_for_one_of_two_columns() {
    let file =
        writing::file("required double t; required double T;", &["1", "20"], 1, WriterProperties::builder());
    let body = "log := table(file: \"t.parquet\")\n    return log.t + log.T";
    saved(&file).with("a.lane", program(body)).lane("run a.lane").exits(4).says("both `t` and `T`");
}

#[test]
fn a_panic_in_the_decoder_is_not_printed() {
    let file = writing::with_footer(&one_column("required double x;", "1"), 1, |chunk| {
        chunk.set_total_compressed_size(-1)
    });
    let project = saved(&file).with("a.lane", program("return fsum(table(file: \"t.parquet\").x)"));
    let ran = project.lane("run a.lane").exits(4).says("damaged");
    assert!(!ran.stderr.contains("panic"), "{}", ran.stderr);
}

#[test]
fn the_first_error_does_not_depend_on_the_threads() {
    let column = cells(40_000, |row| if row % 1000 == 999 && row > 7000 { "null" } else { "1" }.to_owned());
    let project = saved(&writing::file("optional int32 x;", &[&column], 900, WriterProperties::builder()));
    for threads in [1, 2, 8] {
        let context = ReadContext { threads, ..ReadContext::default() };
        let message = read_all(&[source(&project, "x", ReadAs::Field, None)], context).unwrap_err();
        assert!(message.starts_with("t.parquet, row 8000, column `x`"), "{message}");
    }
}

#[test]
fn a_cut_file_is_refused_and_a_changed_one_never_panics_or_changes_its_length() {
    const ROWS: usize = 40;
    let integers = cells(ROWS, |row| if row % 5 == 0 { "null".into() } else { (row % 11).to_string() });
    let texts = cells(ROWS, |row| format!("label {}", row % 13));
    let delta = WriterProperties::builder()
        .set_writer_version(WriterVersion::PARQUET_2_0)
        .set_dictionary_enabled(false)
        .set_column_encoding("s".into(), Encoding::DELTA_BYTE_ARRAY);
    let snappy = WriterProperties::builder().set_compression(Compression::SNAPPY);
    let mut random = fastrand::Rng::with_seed(1);
    for properties in [WriterProperties::builder(), snappy, delta] {
        let fields = "optional int64 n (DECIMAL(12,2)); required binary s (STRING);";
        let good = writing::file(fields, &[&integers, &texts], ROWS / 2, properties);
        let project = saved(&good);
        let sources = [
            source(&project, "n", ReadAs::Field, Some(0.0)),
            source(&project, "s", ReadAs::FieldLabels, None),
        ];
        let read = |file: &[u8]| {
            // Some file systems wait for the disk when a file is overwritten.
            fs::remove_file(&sources[0].path).unwrap();
            fs::write(&sources[0].path, file).unwrap();
            read_all(&sources, ReadContext::default())
        };
        for length in (1..good.len()).step_by(7) {
            assert!(read(&good[..length]).unwrap_err().contains("cut short"), "{length} bytes");
        }
        let mut refused = 0;
        for position in 0..good.len() {
            let mut changed = good.clone();
            // The second is the greatest count that a 32-bit field can claim.
            let patch =
                if random.u8(..4) > 0 { &[random.u8(..)][..] } else { &[0xfe, 0xff, 0xff, 0xff, 0x0f] };
            for (byte, new) in changed[position..].iter_mut().zip(patch) {
                *byte = *new;
            }
            match read(&changed) {
                Ok(columns) => assert!(columns.iter().all(|column| column.len() == ROWS), "byte {position}"),
                Err(message) => {
                    assert!(message.contains("t.parquet"), "{message}");
                    refused += 1;
                }
            }
        }
        assert!(refused > good.len() / 4, "{refused}");
    }
}
