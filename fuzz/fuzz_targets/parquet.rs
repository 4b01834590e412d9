//! The Parquet reader, on a range of columns as numbers, and on two as labels.
#![no_main]

use lanekeeper_base::source::{ColumnRange, FileSource, ReadAs};
use lanekeeper_base::table_options::TableOptions;
use lanekeeper_fuzz::read_saved;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let options = TableOptions { missing: Some(0), ..TableOptions::default() };
    let range = ColumnRange { from: Some("amount".into()), to: None };
    read_saved(bytes, ".parquet", |plain| {
        vec![FileSource { read_as: ReadAs::Matrix(range.clone()), options: options.clone(), ..plain }]
    });
    let labels = |plain: FileSource| {
        let of_column = |name: &str| FileSource {
            column: Some(name.into()),
            read_as: ReadAs::FieldLabels,
            ..plain.clone()
        };
        vec![of_column("region"), of_column("amount")]
    };
    for key in read_saved(bytes, ".parquet", labels).unwrap_or_default() {
        let groups = key.key_texts().expect("a key comes with its labels").len();
        assert!(key.iter().all(|&group| group.fract() == 0.0 && (0.0..groups as f64).contains(&group)));
    }
});
