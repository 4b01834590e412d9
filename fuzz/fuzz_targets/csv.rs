//! The CSV reader, on a column of numbers, one with gaps, and one of keys.
#![no_main]

use lanekeeper_analysis::FileSource;
use lanekeeper_fuzz::read_saved;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let numbers = |plain| FileSource { column: Some("Amount".into()), ..plain };
    let keys = |plain| FileSource { column: Some("Region".into()), as_key: true, ..plain };
    read_saved(bytes, ".csv", |plain| vec![FileSource { missing: Some(0), ..numbers(plain) }]);
    if let Some(columns) = read_saved(bytes, ".csv", |plain| vec![numbers(plain.clone()), keys(plain)]) {
        let texts = columns[1].key_texts().expect("keys come with their texts");
        assert!(texts.is_sorted_by(|one, next| one < next));
        assert!(columns[1].iter().all(|&key| key.fract() == 0.0 && (0.0..texts.len() as f64).contains(&key)));
    }
});
