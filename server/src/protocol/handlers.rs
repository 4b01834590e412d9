//! The protocol's methods. Each hands its message to the analysis thread before its first await,
//! which is what keeps edits and requests in order.

use tower_lsp::jsonrpc::Result;
use tower_lsp::lsp_types::*;
use tower_lsp::{ClientSocket, LanguageServer, LspService};

use super::abilities::Abilities;
use super::blessing::{self, Offer};
use super::commands::{self, Commands};
use super::convert;
use super::outbox::Outbox;
use super::worker::{Message, Worker};
use crate::features;

const FIX_ALL: CodeActionKind = CodeActionKind::new("source.fixAll.lane");

pub(super) struct Handlers {
    worker: Worker,
    commands: Commands,
}

impl Handlers {
    pub(super) fn service(outbox: Outbox) -> (LspService<Self>, ClientSocket) {
        let handlers =
            |client| Self { worker: Worker::start(outbox.clone()), commands: Commands::new(client, outbox) };
        LspService::build(handlers)
            .custom_method("window/workDoneProgress/cancel", Self::cancel_progress)
            .finish()
    }

    async fn cancel_progress(&self, params: WorkDoneProgressCancelParams) {
        self.commands.cancel(&params.token);
    }
}

#[tower_lsp::async_trait]
impl LanguageServer for Handlers {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        let abilities = Abilities::of(&params.capabilities);
        self.worker.send(Message::Configure(abilities));
        let sync = TextDocumentSyncOptions {
            open_close: Some(true),
            change: Some(TextDocumentSyncKind::INCREMENTAL),
            ..Default::default()
        };
        let code_actions = CodeActionOptions {
            code_action_kinds: Some(vec![CodeActionKind::QUICKFIX, FIX_ALL]),
            resolve_provider: Some(true),
            ..Default::default()
        };
        Ok(InitializeResult {
            capabilities: ServerCapabilities {
                position_encoding: Some(abilities.encoding.kind()),
                text_document_sync: Some(sync.into()),
                hover_provider: Some(true.into()),
                document_formatting_provider: Some(OneOf::Left(true)),
                code_action_provider: Some(code_actions.into()),
                execute_command_provider: Some(Commands::options()),
                ..Default::default()
            },
            server_info: Some(ServerInfo {
                name: "lanekeeper".into(),
                version: Some(env!("CARGO_PKG_VERSION").into()),
            }),
        })
    }

    async fn shutdown(&self) -> Result<()> {
        Ok(())
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        self.worker.send(Message::Open(params.text_document));
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        self.worker.send(Message::Change(params));
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        self.worker.send(Message::Close(params.text_document.uri));
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        let TextDocumentPositionParams { text_document, position } = params.text_document_position_params;
        let answer = self.worker.ask(text_document.uri, move |snapshot, file| {
            let hover = features::hover(&snapshot.db, file, snapshot.offset(file, position))?;
            Some(convert::hover(snapshot, hover))
        });
        Ok(answer.await?.flatten())
    }

    async fn formatting(&self, params: DocumentFormattingParams) -> Result<Option<Vec<TextEdit>>> {
        let answer = self.worker.ask(params.text_document.uri, |snapshot, file| {
            let edits = features::formatting(&snapshot.db, file)?.into_iter();
            Some(edits.map(|edit| TextEdit::new(snapshot.range(edit.span), edit.text)).collect())
        });
        Ok(answer.await?.flatten())
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<LSPAny>> {
        self.commands.execute(&self.worker, params).await.map(Some)
    }

    async fn code_action_resolve(&self, action: CodeAction) -> Result<CodeAction> {
        blessing::resolve(&self.worker, action).await
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        let (range, only) = (params.range, params.context.only.filter(|only| !only.is_empty()));
        let wants_quick_fixes = only.as_ref().is_none_or(|only| includes(only, &CodeActionKind::QUICKFIX));
        // Editors ask without a kind each time the cursor moves, which is too often to fix a whole file.
        let wants_fix_all = only.as_ref().is_some_and(|only| includes(only, &FIX_ALL));
        let wants_lowerings = only.is_none();
        let offer = Offer { uri: params.text_document.uri.clone(), range };
        let answer = self.worker.ask(params.text_document.uri, move |snapshot, file| {
            let mut actions = Vec::new();
            if wants_quick_fixes {
                let fixes = features::quick_fixes(&snapshot.db, file, snapshot.text_range(file, range));
                actions.extend(fixes.into_iter().map(|fix| (CodeActionKind::QUICKFIX, fix)));
            }
            if wants_fix_all {
                actions.extend(features::fix_all(&snapshot.db, file).map(|fix| (FIX_ALL, fix)));
            }
            let offered = |(kind, fix)| convert::code_action(snapshot, kind, fix, &offer);
            let mut actions: Vec<_> = actions.into_iter().filter_map(offered).collect();
            if wants_lowerings {
                actions.extend(commands::actions(snapshot, file, &offer.uri, range.start));
            }
            actions
        });
        Ok(Some(answer.await?.unwrap_or_default()))
    }
}

/// Kinds nest at their dots: `source` includes `source.fixAll.lane`.
fn includes(asked: &[CodeActionKind], kind: &CodeActionKind) -> bool {
    let mut rests = asked.iter().filter_map(|asked| kind.as_str().strip_prefix(asked.as_str()));
    rests.any(|rest| rest.is_empty() || rest.starts_with('.'))
}
