//! The golden-file reader. What it accepts must survive being written and read again.
#![no_main]

use lanekeeper_backend::golden::Golden;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match Golden::read(bytes) {
        Ok(golden) => {
            let written = golden.to_string();
            assert_eq!(Golden::read(written.as_bytes()).map(|again| again.to_string()), Ok(written));
        }
        Err(refusal) => assert!(refusal.to_string().len() < 1000, "a message quotes only a little"),
    }
});
