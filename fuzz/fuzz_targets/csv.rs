//! The CSV reader, on a column of numbers, on one of keys, on a field of a table, and with each option.
#![no_main]

use lanekeeper_base::source::{FileSource, ReadAs};
use lanekeeper_base::table_options::{BlankRows, DecimalMark, HeaderLine, Separator, TableOptions};
use lanekeeper_fuzz::read_saved;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let numbers = |plain| FileSource { column: Some("Amount".into()), ..plain };
    let keys = |plain| FileSource { column: Some("Region".into()), read_as: ReadAs::Key, ..plain };
    let gaps = TableOptions { missing: Some(0), ..TableOptions::default() };
    let comment = Some("//".to_owned());
    for (column, options) in [
        ("Amount", gaps.clone()),
        ("Amount", TableOptions { blank_rows: Some(BlankRows::Keep), comment, ..gaps.clone() }),
        (
            "Amount",
            TableOptions { header: HeaderLine::At(2), decimal: Some(DecimalMark::Comma), ..gaps.clone() },
        ),
        ("c2", TableOptions { header: HeaderLine::Absent, separator: Some(Separator::Blanks), ..gaps }),
    ] {
        read_saved(bytes, ".csv", |plain| {
            vec![FileSource { column: Some(column.into()), options: options.clone(), ..plain }]
        });
    }
    read_saved(bytes, ".csv", |plain| {
        let field = |read_as| FileSource { read_as, ..numbers(plain.clone()) };
        vec![field(ReadAs::Field), field(ReadAs::FieldLabels)]
    });
    if let Some(columns) = read_saved(bytes, ".csv", |plain| vec![numbers(plain.clone()), keys(plain)]) {
        let texts = columns[1].key_texts().expect("keys come with their texts");
        assert!(texts.is_sorted_by(|one, next| one < next));
        assert!(columns[1].iter().all(|&key| key.fract() == 0.0 && (0.0..texts.len() as f64).contains(&key)));
    }
});
