//! The base protocol: a `Content-Length` header, an empty line, and that many bytes.

use std::io::{self, BufRead, Read, Write};

/// This leaves room for the largest file that can be checked, with every byte escaped.
const MAX_FRAME_BYTES: u64 = 128 << 20;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum MessageFrame {
    Body(Vec<u8>),
    /// Input that was skipped, with the reason to give the client.
    Unreadable(&'static str),
}

/// The next frame, or `None` once the input has ended.
pub(crate) fn read(input: &mut impl BufRead) -> Option<MessageFrame> {
    let mut length = None;
    let mut has_headers = false;
    loop {
        let mut line = Vec::new();
        if input.take(MAX_FRAME_BYTES).read_until(b'\n', &mut line).ok()? == 0 {
            return None;
        }
        if !line.trim_ascii().is_empty() {
            has_headers = true;
            length = content_length(&line).or(length);
        } else if has_headers {
            break;
        }
    }
    let Some(length) = length else {
        return Some(MessageFrame::Unreadable("the message has no valid Content-Length header"));
    };
    if length > MAX_FRAME_BYTES {
        io::copy(&mut input.take(length), &mut io::sink()).ok()?;
        return Some(MessageFrame::Unreadable("the message is larger than 128 MiB"));
    }
    let mut body = Vec::new();
    input.take(length).read_to_end(&mut body).ok()?;
    (body.len() as u64 == length).then_some(MessageFrame::Body(body))
}

/// The header may start anywhere in the line: after a wrong length, it follows the rest of a body.
fn content_length(line: &[u8]) -> Option<u64> {
    const NAME: &[u8] = b"content-length";
    let colon = line.iter().rposition(|&byte| byte == b':')?;
    let name = &line[colon.checked_sub(NAME.len())?..colon];
    if !name.eq_ignore_ascii_case(NAME) {
        return None;
    }
    str::from_utf8(&line[colon + 1..]).ok()?.trim().parse().ok()
}

pub(crate) fn write(output: &mut impl Write, body: &str) -> io::Result<()> {
    output.write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes())?;
    output.flush()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frames(mut input: impl BufRead) -> Vec<String> {
        let describe = |frame| match frame {
            MessageFrame::Body(body) => String::from_utf8(body).unwrap(),
            MessageFrame::Unreadable(_) => "unreadable".to_owned(),
        };
        std::iter::from_fn(|| read(&mut input)).map(describe).collect()
    }

    #[test]
    fn headers_may_come_in_any_case_and_number() {
        let input = "A: 1\r\ncontent-length:2\r\nContent-Type: text\r\n\r\n{}\r\nContent-Length: 3\n\n[é";
        assert_eq!(frames(input.as_bytes()), ["{}", "[é"]);
    }

    #[test]
    fn reading_recovers_after_a_missing_or_short_length() {
        let input = "Content-Length: x\r\n\r\n{}Content-Length: 1\r\n\r\n[1]Content-Length: 2\r\n\r\n{}";
        assert_eq!(frames(input.as_bytes()), ["unreadable", "[", "{}"]);
    }

    #[test]
    fn a_body_cut_short_is_the_end_of_input() {
        assert_eq!(frames(&b"Content-Length: 10\r\n\r\n{}"[..]), [""; 0]);
    }

    #[test]
    fn an_oversized_body_is_skipped() {
        let header = format!("Content-Length: {}\r\n\r\n", MAX_FRAME_BYTES + 1);
        let body = io::repeat(b' ').take(MAX_FRAME_BYTES + 1);
        let input = header.as_bytes().chain(body).chain(&b"Content-Length: 2\r\n\r\n{}"[..]);
        assert_eq!(frames(io::BufReader::new(input)), ["unreadable", "{}"]);
    }
}
