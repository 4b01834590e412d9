//! The protocol's methods. Each hands its message to the analysis thread before its first await,
//! which is what keeps edits and requests in order.

use tower_lsp::jsonrpc::Result;
use tower_lsp::lsp_types::*;
use tower_lsp::{ClientSocket, LanguageServer, LspService};

use crate::capabilities::ClientCapabilities;
use crate::commands::Commands;
use crate::folders::Folders;
use crate::outbox::Outbox;
use crate::worker::{OnEdit, Worker, WorkerMessage};
use crate::workspace::Workspace;
use crate::{
    actions, blessing, completion, convert, decorations, moves, navigation, positions, ranges, rename,
};

pub(crate) struct Handlers {
    worker: Worker,
    commands: Commands,
    workspace: Workspace,
}

impl Handlers {
    pub(crate) fn service(outbox: Outbox) -> (LspService<Self>, ClientSocket) {
        let handlers = |client| Self {
            worker: Worker::start(outbox.clone()),
            commands: Commands::new(client, outbox),
            workspace: Workspace::default(),
        };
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
        let capabilities = ClientCapabilities::of(&params);
        self.worker.configure(capabilities, params.initialization_options.as_ref());
        self.worker.send(WorkerMessage::Folders(Folders::first_change(&params)));
        let sync = TextDocumentSyncOptions {
            open_close: Some(true),
            change: Some(TextDocumentSyncKind::INCREMENTAL),
            ..Default::default()
        };
        Ok(InitializeResult {
            capabilities: ServerCapabilities {
                position_encoding: Some(positions::encoding_kind(capabilities.encoding)),
                text_document_sync: Some(sync.into()),
                hover_provider: Some(true.into()),
                semantic_tokens_provider: Some(decorations::token_options()),
                inlay_hint_provider: Some(OneOf::Left(true)),
                code_lens_provider: Some(CodeLensOptions { resolve_provider: None }),
                document_link_provider: Some(decorations::link_options()),
                folding_range_provider: Some(true.into()),
                selection_range_provider: Some(true.into()),
                completion_provider: Some(completion::options()),
                signature_help_provider: Some(completion::signature_options()),
                definition_provider: Some(OneOf::Left(true)),
                document_highlight_provider: Some(OneOf::Left(true)),
                references_provider: Some(OneOf::Left(true)),
                rename_provider: Some(rename::options(capabilities)),
                document_symbol_provider: Some(OneOf::Left(true)),
                workspace_symbol_provider: Some(OneOf::Left(true)),
                workspace: Some(WorkspaceServerCapabilities {
                    workspace_folders: Some(Folders::capabilities()),
                    file_operations: Some(moves::capabilities()),
                }),
                document_formatting_provider: Some(OneOf::Left(true)),
                code_action_provider: Some(actions::options(capabilities)),
                execute_command_provider: Some(Commands::options(capabilities)),
                // A plugin may meet an older server, which would read Python as Lane.
                experimental: Some(serde_json::json!({"python": true})),
                ..Default::default()
            },
            server_info: Some(ServerInfo {
                name: "lanekeeper".into(),
                version: Some(env!("CARGO_PKG_VERSION").into()),
            }),
        })
    }

    async fn initialized(&self, _: InitializedParams) {
        self.worker.send(WorkerMessage::Initialized);
    }

    async fn did_change_configuration(&self, params: DidChangeConfigurationParams) {
        self.worker.change_settings(&params.settings);
    }

    async fn did_change_watched_files(&self, _: DidChangeWatchedFilesParams) {
        self.worker.send(WorkerMessage::DiskChanged);
    }

    async fn shutdown(&self) -> Result<()> {
        Ok(())
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        self.worker.send(WorkerMessage::Open(params.text_document));
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        self.worker.send(WorkerMessage::Change(params));
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        self.worker.send(WorkerMessage::Close(params.text_document.uri));
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        let TextDocumentPositionParams { text_document, position } = params.text_document_position_params;
        let answer =
            self.worker.ask_in_any_language(text_document.uri, OnEdit::Replay, move |snapshot, file| {
                let hover = lanekeeper_ide::hover(&snapshot.db, file, snapshot.offset(file, position))?;
                Some(convert::hover(snapshot, hover))
            });
        Ok(answer.await?.flatten())
    }

    async fn semantic_tokens_full(
        &self,
        params: SemanticTokensParams,
    ) -> Result<Option<SemanticTokensResult>> {
        Ok(decorations::tokens(&self.worker, params.text_document.uri, None).await?.map(Into::into))
    }

    async fn semantic_tokens_range(
        &self,
        params: SemanticTokensRangeParams,
    ) -> Result<Option<SemanticTokensRangeResult>> {
        Ok(decorations::tokens(&self.worker, params.text_document.uri, Some(params.range))
            .await?
            .map(Into::into))
    }

    async fn inlay_hint(&self, params: InlayHintParams) -> Result<Option<Vec<InlayHint>>> {
        decorations::hints(&self.worker, params).await
    }

    async fn code_lens(&self, params: CodeLensParams) -> Result<Option<Vec<CodeLens>>> {
        decorations::lenses(&self.worker, params.text_document.uri).await
    }

    async fn document_link(&self, params: DocumentLinkParams) -> Result<Option<Vec<DocumentLink>>> {
        decorations::links(&self.worker, params.text_document.uri).await
    }

    async fn folding_range(&self, params: FoldingRangeParams) -> Result<Option<Vec<FoldingRange>>> {
        ranges::folds(&self.worker, params.text_document.uri).await
    }

    async fn selection_range(&self, params: SelectionRangeParams) -> Result<Option<Vec<SelectionRange>>> {
        ranges::selections(&self.worker, params).await
    }

    async fn completion(&self, params: CompletionParams) -> Result<Option<CompletionResponse>> {
        completion::complete(&self.worker, params).await
    }

    async fn signature_help(&self, params: SignatureHelpParams) -> Result<Option<SignatureHelp>> {
        completion::signature_help(&self.worker, params).await
    }

    async fn goto_definition(&self, params: GotoDefinitionParams) -> Result<Option<GotoDefinitionResponse>> {
        navigation::definition(&self.worker, params).await
    }

    async fn document_highlight(
        &self,
        params: DocumentHighlightParams,
    ) -> Result<Option<Vec<DocumentHighlight>>> {
        navigation::highlights(&self.worker, params).await
    }

    async fn references(&self, params: ReferenceParams) -> Result<Option<Vec<Location>>> {
        navigation::references(&self.worker, &self.workspace, params).await
    }

    async fn prepare_rename(
        &self,
        params: TextDocumentPositionParams,
    ) -> Result<Option<PrepareRenameResponse>> {
        rename::prepare(&self.worker, params).await
    }

    async fn rename(&self, params: RenameParams) -> Result<Option<WorkspaceEdit>> {
        rename::rename(&self.worker, &self.workspace, params).await
    }

    async fn will_rename_files(&self, params: RenameFilesParams) -> Result<Option<WorkspaceEdit>> {
        moves::edit(&self.worker, &self.workspace, params).await
    }

    async fn document_symbol(&self, params: DocumentSymbolParams) -> Result<Option<DocumentSymbolResponse>> {
        navigation::document_symbols(&self.worker, params).await
    }

    async fn symbol(&self, params: WorkspaceSymbolParams) -> Result<Option<Vec<SymbolInformation>>> {
        navigation::workspace_symbols(&self.worker, &self.workspace, params).await
    }

    async fn did_change_workspace_folders(&self, params: DidChangeWorkspaceFoldersParams) {
        self.worker.send(WorkerMessage::Folders(params.event));
    }

    async fn formatting(&self, params: DocumentFormattingParams) -> Result<Option<Vec<TextEdit>>> {
        Ok(self.worker.ask(params.text_document.uri, convert::formatting).await?.flatten())
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<LSPAny>> {
        self.commands.execute(&self.worker, params).await.map(Some)
    }

    async fn code_action_resolve(&self, action: CodeAction) -> Result<CodeAction> {
        blessing::resolve(&self.worker, action).await
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        actions::list(&self.worker, params).await.map(Some)
    }
}
