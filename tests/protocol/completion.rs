//! Completion and signature help, for editors with and without snippets.

use serde_json::{Value, json};

use crate::buffer::Buffer;
use crate::client::Client;
use crate::folder::Folder;

const TEXT: &str = "package p\nfunc main() Float {\n    free := sum(range(count: 9))\n    return fsu)\n}\n";

fn item(list: &Value, label: &str) -> Value {
    list["items"].as_array().unwrap().iter().find(|item| item["label"] == label).expect(label).clone()
}

#[test]
fn snippets_go_only_to_a_client_that_has_them() {
    for (snippets, written, format) in [(true, "fsum(${1:x})$0", json!(2)), (false, "fsum", Value::Null)] {
        let mut client = Client::with(
            json!({"textDocument": {"completion": {"completionItem": {"snippetSupport": snippets}}}}),
        );
        let buffer = Buffer::checked(&mut client, "untitled:a", TEXT);
        let list = client.request("textDocument/completion", buffer.at(")\n}"));
        assert_eq!(
            item(&list, "fsum")["textEdit"],
            json!({"range": buffer.range_of("fsu"), "newText": written})
        );
        assert_eq!(item(&list, "fsum")["insertTextFormat"], format);
        assert_eq!(
            (&item(&list, "free")["detail"], &list["isIncomplete"]),
            (&json!("approx"), &json!(false))
        );
    }
}

#[test]
fn a_slash_offers_paths_and_nothing_else() {
    let folder = Folder::with(
        &["lib/stats.lane", "lib/notes.txt", "lib/.hidden.lane", "lib/more/deep.lane"].map(|name| (name, "")),
    );
    let mut client = Client::new();
    let uri = folder.uri("main.lane");
    let buffer =
        Buffer::checked(&mut client, &uri, "package p\nimport \"lib/\"\nfunc f() Float { return 1 /}");
    let mut after_slash = |part| {
        let mut params = buffer.at(part);
        params["context"] = json!({"triggerKind": 2, "triggerCharacter": "/"});
        client.request("textDocument/completion", params)
    };
    let list = after_slash("\"\nfunc");
    let labels: Vec<_> = list["items"].as_array().unwrap().iter().map(|item| &item["label"]).collect();
    assert_eq!(labels, ["stats.lane", "more"]);
    assert_eq!(after_slash("}"), Value::Null);
}

/// The label and the detail of each item after the dot of a table that is opened with these arguments.
fn fields(folder: &Folder, arguments: &str) -> Value {
    let mut client = Client::new();
    let text =
        format!("package p\nfunc f() Float {{\n    t := table({arguments})\n    return t.known + t.\n}}");
    let buffer = Buffer::checked(&mut client, &folder.uri("main.lane"), &text);
    let list = client.request("textDocument/completion", buffer.at("\n}"));
    list["items"].as_array().unwrap().iter().map(|item| json!([item["label"], item["detail"]])).collect()
}

#[test]
fn a_table_completes_from_its_header_with_its_options() {
    let folder = Folder::with(&[("sales.csv", "a,title\nUnit Price;Region\n1,5;east\n")]);
    assert_eq!(
        fields(&folder, r#"file: "sales.csv", header: 2, separator: ";""#),
        json!([["unit_price", "Unit Price"], ["region", "Region"]])
    );
}

#[test]
fn a_parquet_table_completes_from_its_footer() {
    let folder = Folder::with(&[]);
    std::fs::write(folder.path("t.parquet"), include_bytes!("../../fuzz/seeds/dictionary.parquet")).unwrap();
    let expected = ["region", "amount", "day", "rate"].map(|name| [name, name]);
    assert_eq!(fields(&folder, r#"file: "t.parquet""#), json!(expected));
}

#[test]
fn a_table_that_cannot_be_read_completes_the_fields_in_use() {
    let folder = Folder::with(&[("cut.parquet", "PAR1\x15"), ("folder.csv/a", "")]);
    for name in ["missing.csv", "cut.parquet", "folder.csv"] {
        assert_eq!(fields(&folder, &format!("file: \"{name}\"")), json!([["known", null]]), "{name}");
    }
}

#[test]
fn a_parameter_is_marked_by_offsets_or_by_its_text() {
    for (offsets, label) in [(true, json!([18, 31])), (false, json!("[column: \"…\"]"))] {
        let information = json!({"parameterInformation": {"labelOffsetSupport": offsets}});
        let mut client =
            Client::with(json!({"textDocument": {"signatureHelp": {"signatureInformation": information}}}));
        let text = "package p\nfunc f() Float {\n    return source(file: \"é\", \n}";
        let buffer = Buffer::checked(&mut client, "untitled:a", text);
        let help = client.request("textDocument/signatureHelp", buffer.at("\n}"));
        assert_eq!((&help["activeSignature"], &help["activeParameter"]), (&json!(0), &json!(1)));
        assert_eq!(help["signatures"][0]["parameters"][1]["label"], label);
        assert_eq!(client.request("textDocument/signatureHelp", buffer.at("source")), Value::Null);
    }
}
