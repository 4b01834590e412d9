//! The protocol's frame reader, and the repair and decoding of each frame.
#![no_main]
// The server keeps these modules private, so they are compiled again here, with parts that only it uses.
#![allow(dead_code)]

#[path = "../../server/src/frames.rs"]
mod frames;
#[path = "../../server/src/incoming.rs"]
mod incoming;
#[path = "../../server/src/uri.rs"]
mod uri;

use frames::MessageFrame;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut rest = bytes;
    while let Some(frame) = frames::read(&mut rest) {
        incoming::decode(frame);
    }
    // Few mutations keep a length right, so the input is also sent whole, as the body of one frame.
    let body = String::from_utf8_lossy(bytes);
    let mut framed = Vec::new();
    frames::write(&mut framed, &body).expect("a vector takes any bytes");
    assert_eq!(frames::read(&mut &framed[..]), Some(MessageFrame::Body(body.as_bytes().to_vec())));
    incoming::decode(MessageFrame::Body(bytes.to_vec()));
});
