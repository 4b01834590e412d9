//! An editor's side of one open document.

use serde_json::{Value, json};

use crate::client::Client;

/// `gross` is read outside the demand, so its free sum is not healed.
pub(crate) const POISONED: &str = "\
package ledger

func main() Float {
    amounts := indices(count: 4096)
    gross := sum(amounts)
    share := amounts / gross
    replay total := sum(share)
    return total + gross
}
";

pub(crate) const HEALED: &str = "\
package p
func main() Float {
    gross := sum([1, 2])
    replay net := gross * 2
    return net
}
";

pub(crate) const CLEAN: &str = "package clean\nfunc main() Float {\n    one := 1\n    return one\n}\n";

/// A program with one violation that takes long to check, because its calls expand to so much.
pub(crate) fn slow_program() -> String {
    let mut text = format!("{POISONED}func f0(x Float) Float {{ return sum(x * 3) + x }}\n");
    for level in 1..=15 {
        text += &format!("func f{level}(x Float) Float {{ return f{0}(f{0}(x) + 1) }}\n", level - 1);
    }
    text
}

pub(crate) struct Buffer {
    pub(crate) uri: String,
    pub(crate) text: String,
    pub(crate) version: i64,
    /// How many position units a character takes.
    pub(crate) width: fn(char) -> usize,
}

impl Buffer {
    /// Opens a buffer, and leaves its first diagnostics unread.
    pub(crate) fn open(client: &mut Client, uri: &str, text: &str) -> Self {
        Self::open_as(client, uri, "lane", text)
    }

    pub(crate) fn open_as(client: &mut Client, uri: &str, language: &str, text: &str) -> Self {
        let document = json!({"uri": uri, "languageId": language, "version": 1, "text": text});
        client.notify("textDocument/didOpen", json!({"textDocument": document}));
        Self { uri: uri.to_owned(), text: text.to_owned(), version: 1, width: char::len_utf16 }
    }

    /// Opens a buffer, and discards its first diagnostics.
    pub(crate) fn checked(client: &mut Client, uri: &str, text: &str) -> Self {
        let buffer = Self::open(client, uri, text);
        buffer.diagnostics(client);
        buffer
    }

    pub(crate) fn diagnostics(&self, client: &mut Client) -> Vec<Value> {
        client.diagnostics(&self.uri, self.version)
    }

    /// The codes of the next diagnostics, without the hints.
    pub(crate) fn codes(&self, client: &mut Client) -> Vec<String> {
        let problems = self.diagnostics(client).into_iter().filter(|found| found["severity"] != 4);
        problems.map(|problem| problem["code"].as_str().unwrap().to_owned()).collect()
    }

    fn position(&self, offset: usize) -> Value {
        let before = self.text[..offset].replace("\r\n", "\n");
        let lines: Vec<_> = before.split(['\n', '\r']).collect();
        let character: usize = lines[lines.len() - 1].chars().map(self.width).sum();
        json!({"line": lines.len() - 1, "character": character})
    }

    fn offset(&self, position: &Value) -> usize {
        let mut offsets = (0..=self.text.len()).filter(|&offset| self.text.is_char_boundary(offset));
        // This takes the last match, since the middle of a CRLF has the position of the next line.
        offsets.rfind(|&offset| self.position(offset) == *position).expect("a position outside the text")
    }

    fn find(&self, part: &str) -> usize {
        self.text.find(part).unwrap_or_else(|| panic!("{part:?} is not in the text"))
    }

    /// Where `part` first stands.
    pub(crate) fn range_of(&self, part: &str) -> Value {
        let start = self.find(part);
        json!({"start": self.position(start), "end": self.position(start + part.len())})
    }

    /// Sends changes that the caller has applied to `text`, or whose effect it does not need.
    pub(crate) fn send_changes(&mut self, client: &mut Client, changes: Value) {
        self.version += 1;
        let document = json!({"uri": self.uri, "version": self.version});
        client.notify("textDocument/didChange", json!({"textDocument": document, "contentChanges": changes}));
    }

    pub(crate) fn replace(&mut self, client: &mut Client, old: &str, new: &str) {
        let changes = json!([{"range": self.range_of(old), "text": new}]);
        self.text = self.text.replacen(old, new, 1);
        self.send_changes(client, changes);
    }

    pub(crate) fn set_text(&mut self, client: &mut Client, text: &str) {
        self.text = text.to_owned();
        self.send_changes(client, json!([{"text": text}]));
    }

    /// Applies the server's edits, which all count from the text as it is now.
    pub(crate) fn apply(&mut self, client: &mut Client, edits: &Value) {
        let mut text = self.text.clone();
        for edit in edits.as_array().unwrap().iter().rev() {
            let range = self.offset(&edit["range"]["start"])..self.offset(&edit["range"]["end"]);
            text.replace_range(range, edit["newText"].as_str().unwrap());
        }
        self.set_text(client, &text);
    }

    /// Consumes the empty list that closing publishes.
    pub(crate) fn close(&self, client: &mut Client) {
        client.notify("textDocument/didClose", json!({"textDocument": {"uri": self.uri}}));
        assert_eq!(client.next_publication(&self.uri), json!({"uri": self.uri, "diagnostics": []}));
    }

    /// The parameters of a request at the start of `part`.
    pub(crate) fn at(&self, part: &str) -> Value {
        json!({"textDocument": {"uri": self.uri}, "position": self.position(self.find(part))})
    }

    /// The answer of a `textDocument/` method for the whole buffer.
    pub(crate) fn ask(&self, client: &mut Client, method: &str) -> Value {
        let params = json!({"textDocument": {"uri": self.uri}, "range": self.range_of(&self.text)});
        client.request(&format!("textDocument/{method}"), params)
    }

    pub(crate) fn hover(&self, client: &mut Client, part: &str) -> Value {
        client.request("textDocument/hover", self.at(part))
    }

    /// The code actions with the cursor at the start of `part`.
    pub(crate) fn actions(&self, client: &mut Client, part: &str, only: &[&str]) -> Vec<Value> {
        let cursor = self.position(self.find(part));
        let params = json!({
            "textDocument": {"uri": self.uri},
            "range": {"start": cursor, "end": cursor},
            "context": {"diagnostics": [], "only": (!only.is_empty()).then_some(only)},
        });
        client.request("textDocument/codeAction", params).as_array().unwrap().clone()
    }
}

/// The first line of a hover's code block.
pub(crate) fn signature(hover: &Value) -> &str {
    let mut lines =
        hover["contents"]["value"].as_str().unwrap_or_else(|| panic!("no hover: {hover}")).lines();
    assert_eq!(lines.next(), Some("```lane"));
    lines.next().unwrap()
}
