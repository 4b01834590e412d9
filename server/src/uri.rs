//! URIs in the client's own spelling, and the paths they name.
//!
//! Editors find a buffer by comparing URIs as strings, but lsp-types holds a [`Url`], which
//! normalises. So a spelling that would not survive travels through tower-lsp wrapped in a scheme of
//! our own: [`protect`] wraps it on the way in, and [`restore`] unwraps it on the way out.

use std::path::{Path, PathBuf};

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;
use tower_lsp::lsp_types::Url;

const WRAPPER: &str = "lane-verbatim:";

/// Wraps a spelling that parsing would change or refuse.
pub(crate) fn protect(spelling: &mut String) {
    if spelling.starts_with(WRAPPER) || !Url::parse(spelling).is_ok_and(|url| url.as_str() == spelling) {
        *spelling = format!("{WRAPPER}{}", utf8_percent_encode(spelling, NON_ALPHANUMERIC));
    }
}

/// Reads a URI that the client sends inside plain JSON, where nothing has wrapped it yet.
pub(crate) fn deserialize<'de, D: Deserializer<'de>>(json: D) -> Result<Url, D::Error> {
    let mut spelling = String::deserialize(json)?;
    protect(&mut spelling);
    Url::parse(&spelling).map_err(de::Error::custom)
}

/// Unwraps every URI in an outgoing message.
pub(crate) fn restore(message: &mut Value) {
    match message {
        Value::Array(items) => {
            for item in items {
                restore(item);
            }
        }
        Value::Object(fields) => {
            for (name, value) in fields {
                match (name.as_str(), value) {
                    ("uri" | "targetUri", Value::String(uri)) => *uri = spelling(uri),
                    ("changes", Value::Object(edits)) => {
                        let wrapped = std::mem::take(edits).into_iter();
                        edits.extend(wrapped.map(|(uri, edits)| (spelling(&uri), edits)));
                    }
                    (_, value) => restore(value),
                }
            }
        }
        _ => {}
    }
}

/// The URI as the client spelled it.
pub(crate) fn spelling(uri: &str) -> String {
    match uri.strip_prefix(WRAPPER) {
        Some(wrapped) => percent_decode_str(wrapped).decode_utf8_lossy().into_owned(),
        None => uri.to_owned(),
    }
}

/// The file that a `file:` URI names. Other schemes name none, even where they hold a path: a `git:`
/// buffer is not the file that imports should read.
pub(crate) fn to_path(uri: &Url) -> Option<PathBuf> {
    let uri = Url::parse(&spelling(uri.as_str())).ok()?;
    if uri.scheme() != "file" {
        return None;
    }
    uri.to_file_path().ok()
}

/// The URI of a file that the client has not named.
pub(crate) fn from_path(path: &Path) -> Option<Url> {
    match path.to_str().and_then(without_verbatim_prefix) {
        Some(plain) => Url::from_file_path(plain).ok(),
        None => Url::from_file_path(path).ok(),
    }
}

/// The usual spelling of a Windows path that starts with `\\?\`, which no editor knows its files by.
///
/// Even `dunce` leaves that prefix on a network path and on a very long one.
fn without_verbatim_prefix(path: &str) -> Option<String> {
    let rest = path.strip_prefix(r"\\?\")?;
    Some(match rest.strip_prefix(r"UNC\") {
        Some(share) => format!(r"\\{share}"),
        None => rest.to_owned(),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn received(spelling: &str) -> Url {
        deserialize(json!(spelling)).unwrap()
    }

    #[test]
    fn any_spelling_comes_back_as_it_was() {
        for spelling in
            ["file:///a b/é[1].lane", "FILE://localhost/a/../b", "no scheme", "lane-verbatim:%41", ""]
        {
            let uri = received(spelling);
            let mut message = json!([{"location": {"uri": uri}}, {"changes": {uri.as_str(): []}}]);
            restore(&mut message);
            assert_eq!(message, json!([{"location": {"uri": spelling}}, {"changes": {spelling: []}}]));
        }
    }

    #[test]
    fn a_verbatim_prefix_is_dropped() {
        assert_eq!(without_verbatim_prefix(r"\\?\C:\a\b.lane").unwrap(), r"C:\a\b.lane");
        assert_eq!(without_verbatim_prefix(r"\\?\UNC\host\share\b.lane").unwrap(), r"\\host\share\b.lane");
        for plain in [r"C:\a\b.lane", r"\\host\share\b.lane", r"/a/\\?\b.lane"] {
            assert_eq!(without_verbatim_prefix(plain), None);
        }
    }

    #[test]
    #[cfg(unix)]
    fn only_file_uris_name_paths() {
        let path = |spelling| to_path(&received(spelling));
        assert_eq!(path("file:///a b/é.lane"), Some("/a b/é.lane".into()));
        assert_eq!(path("file:///a%20b/%c3%a9.lane"), Some("/a b/é.lane".into()));
        assert_eq!(path("git:/a/b.lane"), None);
        assert_eq!(path("untitled:Untitled-1"), None);
    }
}
