//! SARIF 2.1.0, for code-scanning services: one log with one run, in which a chain is a code flow.

use std::collections::HashMap;
use std::path::{MAIN_SEPARATOR, Path};

use lanekeeper_analysis::{Code, Diagnostic, File, Link, Span};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};

use super::{CheckedFile, Seen};

#[derive(Default)]
pub(crate) struct Log {
    results: Vec<Value>,
    notifications: Vec<Value>,
    /// How many results of a file have had each hash so far.
    occurrences: HashMap<(File, blake3::Hash), usize>,
}

impl Log {
    pub(crate) fn add(&mut self, checked: &CheckedFile, seen: &mut Seen) {
        for diagnostic in checked.unseen(seen) {
            let fingerprint = self.fingerprint(checked, diagnostic);
            self.results.push(result(checked, diagnostic, &fingerprint));
        }
        for omission in checked.omissions() {
            self.notifications.push(notification("note", &omission));
        }
    }

    /// What lets a service follow a result from one commit to the next. It rests on the text of the line and not
    /// on its number, so that edits elsewhere in the file leave it alone.
    fn fingerprint(&mut self, checked: &CheckedFile, diagnostic: &Diagnostic) -> String {
        let db = checked.db();
        let file = diagnostic.span.file;
        let line = Span { file, range: file.lines(db).line_range(diagnostic.span.start(db).line) };
        let words: String = line.text(db).split_whitespace().collect();
        let hash = blake3::hash(format!("{} {} {words}", file.name(db), diagnostic.code.name()).as_bytes());
        let occurrence = self.occurrences.entry((file, hash)).or_default();
        *occurrence += 1;
        format!("{}:{occurrence}", &hash.to_hex()[..16])
    }

    /// `errors` are those that kept a file from being checked.
    pub(crate) fn finish(mut self, errors: &[String]) -> Value {
        self.notifications.extend(errors.iter().map(|error| notification("error", error)));
        let rules: Vec<_> = Code::ALL.iter().copied().map(rule).collect();
        json!({
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{
                "tool": {"driver": {"name": "lane", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
                "invocations": [{
                    "executionSuccessful": errors.is_empty(),
                    "toolExecutionNotifications": self.notifications,
                }],
                "columnKind": "unicodeCodePoints",
                "newlineSequences": ["\r\n", "\n", "\r"],
                "results": self.results,
            }],
        })
    }
}

fn notification(level: &str, text: &str) -> Value {
    json!({"level": level, "message": message(text)})
}

/// In a SARIF message, a single brace marks a placeholder.
fn message(text: &str) -> Value {
    json!({"text": text.replace('{', "{{").replace('}', "}}")})
}

fn rule(code: Code) -> Value {
    let first_paragraph: Vec<_> = code.page().lines().take_while(|line| !line.is_empty()).collect();
    json!({
        "id": code.name(),
        "shortDescription": {"text": code.summary()},
        "fullDescription": {"text": first_paragraph.join(" ")},
        "help": {"text": code.page(), "markdown": code.page()},
        "defaultConfiguration": {"level": code.severity()},
    })
}

fn result(checked: &CheckedFile, diagnostic: &Diagnostic, fingerprint: &str) -> Value {
    let mut result = json!({
        "ruleId": diagnostic.code.name(),
        "ruleIndex": Code::ALL.iter().position(|&code| code == diagnostic.code),
        "level": diagnostic.severity(),
        "message": message(&diagnostic.message),
        "partialFingerprints": {"primaryLocationLineHash": fingerprint},
        "locations": [{"physicalLocation": location(checked, diagnostic.span)}],
    });
    if !diagnostic.causes.is_empty() {
        result["properties"] = json!({"causes": diagnostic.causes});
    }
    if !diagnostic.chain.is_empty() {
        let mut flow = Vec::new();
        let mut related_locations = Vec::new();
        for (id, link) in diagnostic.chain.iter().enumerate() {
            let mut linked = link_location(checked, link);
            flow.push(json!({"location": linked, "kinds": [link.role]}));
            // Related locations must be distinct, and a chain can pass one place twice.
            linked["id"] = json!(id);
            related_locations.push(linked);
        }
        result["codeFlows"] = json!([{"threadFlows": [{"locations": flow}]}]);
        result["relatedLocations"] = related_locations.into();
    }
    result
}

fn link_location(checked: &CheckedFile, link: &Link) -> Value {
    json!({"physicalLocation": location(checked, link.span), "message": message(&link.message)})
}

fn location(checked: &CheckedFile, span: Span) -> Value {
    let start = span.start(checked.db());
    let end = span.end(checked.db());
    json!({
        "artifactLocation": {"uri": uri(&checked.inputs.path(span.file, checked.file))},
        "region": {
            "startLine": start.line,
            "startColumn": start.column,
            "endLine": end.line,
            "endColumn": end.column,
        },
    })
}

/// A relative path stays relative, which is how a service finds the file in its own checkout.
fn uri(path: &Path) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    let bytes = path.strip_prefix(".").unwrap_or(path).as_os_str().as_encoded_bytes();
    let parts = bytes.split(|&byte| byte == b'/' || char::from(byte) == MAIN_SEPARATOR);
    let escaped = parts.map(|part| percent_encode(part, ESCAPED).to_string()).collect::<Vec<_>>().join("/");
    if path.is_absolute() { format!("file:///{}", escaped.trim_start_matches('/')) } else { escaped }
}
