//! Turns a frame into a message that tower-lsp accepts, repairing what real editors get wrong.
//!
//! A dropped `didChange` would leave the server with another text than the editor's for good, so a
//! message is repaired wherever its meaning is plain.

use serde::Deserialize;
use serde_json::{Value, json};
use tower_lsp::jsonrpc::{Error, ErrorCode, Id, Request, Response};

use crate::frames::MessageFrame;
use crate::uri;

pub(crate) enum Incoming {
    /// A request or a notification.
    Call(Request),
    /// The client's answer to a request of ours.
    Reply(Response),
    /// The frame holds no valid message, and this is the answer to send.
    Refused(Response),
}

pub(crate) fn decode(frame: MessageFrame) -> Incoming {
    let body = match frame {
        MessageFrame::Body(body) => body,
        MessageFrame::Unreadable(reason) => return refuse(Id::Null, ErrorCode::ParseError, reason),
    };
    let parsed = serde_json::from_slice(&body)
        .or_else(|_| serde_json::from_str(&without_lone_surrogates(&without_invalid_bytes(&body))));
    match parsed {
        Ok(message) => classify(message),
        Err(error) => refuse(Id::Null, ErrorCode::ParseError, format!("the message is not JSON: {error}")),
    }
}

fn classify(mut message: Value) -> Incoming {
    let id = message.get("id").and_then(|id| serde_json::from_value(id.clone()).ok()).unwrap_or(Id::Null);
    let is_reply = message.get("result").or(message.get("error")).is_some();
    let decoded = match message.as_object_mut() {
        Some(call) if call.contains_key("method") => {
            // tower-lsp refuses any parameters where it expects none, even `null`.
            if call["method"] == "shutdown" {
                call.remove("params");
            }
            let method = call["method"].as_str().unwrap_or_default().to_owned();
            if let Some(params) = call.get_mut("params") {
                set_aside_unread(&method, params);
                repair_params(params);
            }
            serde_json::from_value(message).map(Incoming::Call)
        }
        // A reply's id is one of ours: a refusal that carried it would seem to answer a client's request.
        Some(_) if is_reply => {
            return serde_json::from_value(message)
                .map_or_else(|error| refuse(Id::Null, ErrorCode::InvalidRequest, error), Incoming::Reply);
        }
        _ => return refuse(id, ErrorCode::InvalidRequest, "a message must be one object with a `method`"),
    };
    decoded.unwrap_or_else(|error| refuse(id, ErrorCode::InvalidRequest, error))
}

fn refuse(id: Id, code: ErrorCode, reason: impl ToString) -> Incoming {
    Incoming::Refused(Response::from_error(
        id,
        Error { code, message: reason.to_string().into(), data: None },
    ))
}

/// Keeps lsp-types from refusing a request for a value that it does not know, in a part that it need not read.
fn set_aside_unread(method: &str, params: &mut Value) {
    let Some(params) = params.as_object_mut() else { return };
    match method {
        "initialize" => {
            params.remove("trace");
            params.retain(|name, value| name != "processId" || u32::deserialize(&*value).is_ok());
            if let Some(capabilities) = params.get_mut("capabilities") {
                *capabilities = json!({"experimental": capabilities.take()});
            }
        }
        "textDocument/signatureHelp" => {
            params.remove("context");
        }
        // These diagnostics may come from any other server.
        "textDocument/codeAction" => {
            if let Some(Value::Object(context)) = params.get_mut("context") {
                context.insert("diagnostics".to_owned(), json!([]));
            }
        }
        _ => {}
    }
}

/// Wraps URIs and clamps positions, wherever they stand. The recursion is bounded by serde_json's limit on nesting.
fn repair_params(params: &mut Value) {
    match params {
        Value::Array(items) => {
            for item in items {
                repair_params(item);
            }
        }
        Value::Object(fields) => {
            for (name, value) in fields {
                match (name.as_str(), value) {
                    // These reach the handlers as plain JSON. A URI there is read with `uri::deserialize`.
                    ("arguments" | "data", _) => {}
                    ("uri" | "rootUri", Value::String(spelling)) => uri::protect(spelling),
                    // Clients write "the end of the line" as numbers that do not fit 32 bits.
                    ("line" | "character", Value::Number(number)) => {
                        *number = (number.as_f64().unwrap_or_default() as u32).into();
                    }
                    (_, value) => repair_params(value),
                }
            }
        }
        _ => {}
    }
}

/// Neovim sends a buffer's bytes as they are. One `?` for each bad byte keeps every column.
fn without_invalid_bytes(body: &[u8]) -> String {
    let mut text = String::with_capacity(body.len());
    for chunk in body.utf8_chunks() {
        text.push_str(chunk.valid());
        text.push_str(&"?".repeat(chunk.invalid().len()));
    }
    text
}

/// Replaces each escaped lone surrogate by U+FFFD, which is as wide in every position encoding.
fn without_lone_surrogates(json: &str) -> String {
    const ESCAPE_BYTES: usize = r"\u0000".len();
    let unit = |text: &str| u16::from_str_radix(text.get(..ESCAPE_BYTES)?.strip_prefix(r"\u")?, 16).ok();
    let mut repaired = String::with_capacity(json.len());
    let mut rest = json;
    while let Some(backslash) = rest.find('\\') {
        repaired.push_str(&rest[..backslash]);
        rest = &rest[backslash..];
        let (replacement, length) = match unit(rest) {
            Some(0xd800..=0xdbff) if matches!(unit(&rest[ESCAPE_BYTES..]), Some(0xdc00..=0xdfff)) => {
                (&rest[..2 * ESCAPE_BYTES], 2 * ESCAPE_BYTES)
            }
            Some(0xd800..=0xdfff) => ("\u{fffd}", ESCAPE_BYTES),
            // The second backslash of a pair starts no escape.
            _ if rest.starts_with(r"\\") => (r"\\", 2),
            _ => (r"\", 1),
        };
        repaired.push_str(replacement);
        rest = &rest[length..];
    }
    repaired + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lone_surrogates_are_replaced() {
        let json = r#""\ud83d \ud83d\ude00 \ude00 \\ud83d \ud83d\ud83d\ude00 \u00e9\n\ud83d""#;
        let text: String = serde_json::from_str(&without_lone_surrogates(json)).unwrap();
        assert_eq!(text, "\u{fffd} 😀 \u{fffd} \\ud83d \u{fffd}😀 é\n\u{fffd}");
    }

    #[test]
    fn an_escape_cut_short_is_left_for_the_parser_to_refuse() {
        for json in [r"\", r"\u", r"\ud8", r"\ud8é", r"\é"] {
            assert_eq!(without_lone_surrogates(json), json);
        }
    }

    #[test]
    fn invalid_bytes_keep_their_width() {
        assert_eq!(without_invalid_bytes(b"a\xff\xe2\x82 \xc3\xa9"), "a??? é");
    }
}
