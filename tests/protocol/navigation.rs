//! Definitions, references, rename and symbols, across files that are open and files that are not.

use serde_json::{Value, json};

use crate::buffer::Buffer;
use crate::client::{Client, FAILED};
use crate::folder::Folder;

const STATS: &str = "package stats\nfunc total(rows Column[Float]) Float {\n    return fsum(rows)\n}\n";
const REPORT: &str = "\
package report
import \"../stats.lane\"
func main() Float {
    net := stats.total(rows: [1, 2])
    return net
}
";

/// `stats.lane` is open. `deep/report.lane` imports it, and so does a hidden file, which only a rename looks at.
struct Project {
    client: Client,
    stats: Buffer,
    folder: Folder,
}

impl Project {
    fn new(capabilities: Value) -> Self {
        let folder = Folder::with(&[
            ("deep/report.lane", REPORT),
            (".hidden/report.lane", REPORT),
            ("stats.lane", "package stale"),
        ]);
        let folders = json!([{"uri": folder.uri(""), "name": "project"}]);
        let mut client =
            Client::started_by(json!({"capabilities": capabilities, "workspaceFolders": folders}));
        let stats = Buffer::checked(&mut client, &folder.uri("stats.lane"), STATS);
        Self { client, stats, folder }
    }

    /// The references that the server finds, each as `name:line`.
    fn references(&mut self, part: &str, with_declaration: bool) -> Vec<String> {
        let mut params = self.stats.at(part);
        params["context"] = json!({"includeDeclaration": with_declaration});
        let found = self.client.request("textDocument/references", params);
        let root = self.folder.uri("");
        let place = |it: &Value| {
            format!(
                "{}:{}",
                it["uri"].as_str().unwrap().strip_prefix(&root).unwrap(),
                it["range"]["start"]["line"]
            )
        };
        found.as_array().unwrap().iter().map(place).collect()
    }

    fn open_report(&mut self, text: &str) -> Buffer {
        Buffer::checked(&mut self.client, &self.folder.uri("deep/report.lane"), text)
    }
}

#[test]
fn references_follow_the_disk_the_buffers_and_the_folders() {
    let mut project = Project::new(json!({}));
    assert_eq!(project.references("total", true), ["deep/report.lane:3", "stats.lane:1"]);
    project.folder.write("deep/report.lane", &format!("\n{REPORT}"));
    assert_eq!(project.references("total", false), ["deep/report.lane:4"]);

    let report = project.open_report(&format!("\n\n{REPORT}"));
    assert_eq!(project.references("total", false), ["deep/report.lane:5"]);
    report.close(&mut project.client);
    assert_eq!(project.references("rows", false), ["deep/report.lane:4", "stats.lane:2"]);

    let event = json!({"added": [], "removed": [{"uri": project.folder.uri(""), "name": "project"}]});
    project.client.notify("workspace/didChangeWorkspaceFolders", json!({"event": event}));
    assert_eq!(project.references("rows", false), ["stats.lane:2"]);
}

#[test]
fn renaming_a_parameter_edits_the_labels_of_a_closed_importer() {
    let mut project = Project::new(json!({"workspace": {"workspaceEdit": {"documentChanges": true}}}));
    let Project { client, stats, folder } = &mut project;
    assert_eq!(client.request("textDocument/prepareRename", stats.at("ows")), stats.range_of("rows"));
    let mut params = stats.at("rows");
    params["newName"] = "values".into();
    let changes = client.request("textDocument/rename", params)["documentChanges"].take();
    assert_eq!(changes[0]["textDocument"]["uri"], folder.uri(".hidden/report.lane"));
    assert_eq!(changes[1]["textDocument"], json!({"uri": folder.uri("deep/report.lane"), "version": null}));
    assert_eq!(changes[2]["textDocument"], json!({"uri": stats.uri, "version": 1}));
    stats.apply(client, &changes[2]["edits"]);
    assert_eq!((stats.codes(client), &stats.text), (Vec::new(), &STATS.replace("rows", "values")));

    let mut report = project.open_report(REPORT);
    report.apply(&mut project.client, &changes[1]["edits"]);
    assert_eq!(
        (report.codes(&mut project.client), report.text),
        (Vec::new(), REPORT.replace("rows", "values"))
    );
}

#[test]
fn a_refused_rename_is_an_error_that_says_why() {
    let Project { client, stats, .. } = &mut Project::new(json!({}));
    assert_eq!(client.try_request("textDocument/prepareRename", stats.at("fsum")), Err(FAILED));
    let mut params = stats.at("total");
    params["newName"] = "fsum".into();
    let id = client.send_request("textDocument/rename", params);
    let message = "The function would hide the builtin `fsum`, which is called on line 3.";
    assert_eq!(
        client.take(|answer| answer["id"] == id)["error"],
        json!({"code": FAILED, "message": message})
    );
}

#[test]
fn a_definition_may_be_in_an_import_and_highlights_stay_in_the_file() {
    let mut project = Project::new(json!({}));
    let report = project.open_report(REPORT);
    let Project { client, stats, .. } = &mut project;
    let definition = client.request("textDocument/definition", report.at("total"));
    assert_eq!(definition, json!({"uri": stats.uri, "range": stats.range_of("total")}));
    let highlights = client.request("textDocument/documentHighlight", report.at("rows"));
    assert_eq!(highlights, json!([{"range": report.range_of("rows"), "kind": 2}]));
}

#[test]
fn symbols_nest_where_the_client_can_show_that() {
    for nests in [true, false] {
        let symbols = json!({"hierarchicalDocumentSymbolSupport": nests});
        let mut project = Project::new(json!({"textDocument": {"documentSymbol": symbols}}));
        let found = project.client.request("workspace/symbol", json!({"query": "mai"}));
        assert_eq!(found.as_array().unwrap().len(), 1);
        assert_eq!(found[0]["location"]["uri"], project.folder.uri("deep/report.lane"));

        let report = project.open_report(REPORT);
        let outline = project.client.request("textDocument/documentSymbol", report.at("package"));
        if nests {
            assert_eq!(outline[1]["children"][0]["selectionRange"], report.range_of("net"));
        } else {
            assert_eq!((&outline[2]["name"], &outline[2]["containerName"]), (&json!("net"), &json!("main")));
        }
    }
}
