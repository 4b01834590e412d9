//! The `.npy` reader.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some(columns) = lanekeeper_fuzz::read_saved(bytes, ".npy", |plain| vec![plain]) {
        assert!(columns[0].len() < bytes.len(), "a header cannot make up elements");
    }
});
