//! No known input makes the binary panic, so these hand the real worker work that does.

use std::io::{BufReader, PipeReader};

use serde_json::Value;
use tower_lsp::jsonrpc::ErrorCode;
use tower_lsp::lsp_types::{TextDocumentContentChangeEvent, VersionedTextDocumentIdentifier};

use super::*;
use crate::frames::{self, MessageFrame};

const PROGRAM: &str = "package p\nfunc main() Float { return 1 }\n";

struct Fixture {
    worker: Worker,
    uri: Url,
    output: BufReader<PipeReader>,
    runtime: tokio::runtime::Runtime,
}

impl Fixture {
    fn with_open_document() -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        let (output, input) = std::io::pipe().unwrap();
        let worker = runtime.block_on(async { Worker::start(Outbox::new(input).0) });
        let uri = Url::parse("untitled:a").unwrap();
        worker.send(WorkerMessage::Open(TextDocumentItem::new(
            uri.clone(),
            "lane".into(),
            1,
            PROGRAM.into(),
        )));
        let mut fixture = Self { worker, uri, output: BufReader::new(output), runtime };
        assert_eq!(fixture.receive()["params"]["version"], 1);
        fixture
    }

    fn receive(&mut self) -> Value {
        let Some(MessageFrame::Body(body)) = frames::read(&mut self.output) else {
            panic!("the output ended")
        };
        serde_json::from_slice(&body).unwrap()
    }

    fn ask<T: Send + 'static>(&self, question: fn(&Snapshot, File) -> T) -> jsonrpc::Result<Option<T>> {
        self.runtime.block_on(self.worker.ask(self.uri.clone(), question))
    }

    /// A snapshot that outlived its panic would block this write for ever.
    fn assert_follows_an_edit(&mut self) {
        let text = PROGRAM.replace('1', "missing");
        self.worker.send(WorkerMessage::Change(DidChangeTextDocumentParams {
            text_document: VersionedTextDocumentIdentifier::new(self.uri.clone(), 2),
            content_changes: vec![TextDocumentContentChangeEvent {
                range: None,
                range_length: None,
                text: text.clone(),
            }],
        }));
        assert_eq!(self.receive()["params"]["diagnostics"][0]["code"], "unknown-name");
        assert_eq!(self.ask(|snapshot, file| file.parse(&snapshot.db).text().to_owned()), Ok(Some(text)));
    }
}

#[test]
fn a_panic_in_a_request_costs_that_answer_alone() {
    let mut fixture = Fixture::with_open_document();
    let answer = fixture.ask::<()>(|_, _| panic!("a bug in a feature"));
    assert_eq!(answer.unwrap_err().code, ErrorCode::InternalError);
    fixture.assert_follows_an_edit();
}

#[test]
fn a_panic_on_the_analysis_thread_is_shown_and_outlasted() {
    let mut fixture = Fixture::with_open_document();
    fixture.worker.send(WorkerMessage::Read(Box::new(|_, _| panic!("a bug on the analysis thread"))));
    assert_eq!(fixture.receive()["method"], "window/showMessage");
    fixture.assert_follows_an_edit();
}
