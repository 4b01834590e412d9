//! What the client said it can do.
//!
//! The capabilities are read as plain JSON. lsp-types refuses the whole of `initialize` for one enum value that it
//! does not know, and the protocol requires a server to ignore such values.

use lanekeeper_base::lines::PositionEncoding;
use serde_json::Value;
use tower_lsp::lsp_types::{InitializeParams, PositionEncodingKind};

use crate::positions;

/// The number of `DiagnosticTag.Unnecessary`.
const UNNECESSARY: i32 = 1;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ClientCapabilities {
    pub(crate) encoding: PositionEncoding,
    /// The client keeps a lone CR as a character of its line, although the protocol says that it ends the line.
    pub(crate) keeps_lone_cr: bool,
    /// The client can refuse an edit that was made for another version of a document.
    pub(crate) versioned_edits: bool,
    /// The client takes `workspace/applyEdit`.
    pub(crate) applies_edits: bool,
    /// The client takes a code action as an object with a kind and an edit, and not only as a command.
    pub(crate) action_literals: bool,
    pub(crate) preferred_actions: bool,
    /// The client asks for a code action's edit when the action is picked, and sends the action's `data` back.
    pub(crate) resolves_edits: bool,
    /// The client tells the user why an action could not be resolved. Others, such as VS Code, only log that.
    pub(crate) shows_failed_actions: bool,
    pub(crate) related_information: bool,
    pub(crate) unnecessary_tag: bool,
    pub(crate) markdown_in_hover: bool,
    pub(crate) markdown_in_completion: bool,
    pub(crate) markdown_in_signatures: bool,
    pub(crate) snippets: bool,
    /// The client shows a note beside each completion.
    pub(crate) label_details: bool,
    /// The client copes with kinds of completion beyond those of the protocol's first version.
    pub(crate) later_completion_kinds: bool,
    /// The client takes a parameter as offsets into its signature.
    pub(crate) parameter_offsets: bool,
    pub(crate) active_parameter_per_signature: bool,
    pub(crate) prepares_rename: bool,
    pub(crate) nests_symbols: bool,
    pub(crate) shows_documents: bool,
    /// The client lets the server start a progress bar.
    pub(crate) shows_progress: bool,
    pub(crate) watches_files: bool,
    /// The client asks for semantic tokens again when the server says so.
    pub(crate) refreshes_tokens: bool,
    /// The client asks for inlay hints again when the server says so.
    pub(crate) refreshes_hints: bool,
    /// The client asks for code lenses again when the server says so.
    pub(crate) refreshes_lenses: bool,
}

impl ClientCapabilities {
    /// [`crate::incoming`] has moved the capabilities to `experimental`, where lsp-types leaves them as they are.
    pub(crate) fn of(params: &InitializeParams) -> Self {
        let client = params.capabilities.experimental.as_ref().unwrap_or(&Value::Null);
        let workspace = &client["workspace"];
        let document = &client["textDocument"];
        let action = &document["codeAction"];
        let diagnostics = &document["publishDiagnostics"];
        let completion = &document["completion"]["completionItem"];
        let signature = &document["signatureHelp"]["signatureInformation"];
        let encodings: Vec<_> = items(&client["general"]["positionEncodings"])
            .iter()
            .filter_map(Value::as_str)
            .map(|name| PositionEncodingKind::from(name.to_owned()))
            .collect();
        let is_neovim = params.client_info.as_ref().is_some_and(|client| client.name == "Neovim");
        Self {
            encoding: positions::negotiate_encoding(&encodings),
            keeps_lone_cr: is_neovim,
            versioned_edits: workspace["workspaceEdit"]["documentChanges"] == true,
            applies_edits: workspace["applyEdit"] == true,
            action_literals: action["codeActionLiteralSupport"].is_object(),
            preferred_actions: action["isPreferredSupport"] == true,
            resolves_edits: action["dataSupport"] == true
                && lists(&action["resolveSupport"]["properties"], "edit"),
            shows_failed_actions: is_neovim,
            related_information: diagnostics["relatedInformation"] == true,
            unnecessary_tag: lists(&diagnostics["tagSupport"]["valueSet"], UNNECESSARY),
            markdown_in_hover: lists(&document["hover"]["contentFormat"], "markdown"),
            markdown_in_completion: lists(&completion["documentationFormat"], "markdown"),
            markdown_in_signatures: lists(&signature["documentationFormat"], "markdown"),
            snippets: completion["snippetSupport"] == true,
            label_details: completion["labelDetailsSupport"] == true,
            later_completion_kinds: document["completion"]["completionItemKind"]["valueSet"].is_array(),
            parameter_offsets: signature["parameterInformation"]["labelOffsetSupport"] == true,
            active_parameter_per_signature: signature["activeParameterSupport"] == true,
            prepares_rename: document["rename"]["prepareSupport"] == true,
            nests_symbols: document["documentSymbol"]["hierarchicalDocumentSymbolSupport"] == true,
            shows_documents: client["window"]["showDocument"]["support"] == true,
            shows_progress: client["window"]["workDoneProgress"] == true,
            watches_files: workspace["didChangeWatchedFiles"]["dynamicRegistration"] == true,
            refreshes_tokens: workspace["semanticTokens"]["refreshSupport"] == true,
            refreshes_hints: workspace["inlayHint"]["refreshSupport"] == true,
            refreshes_lenses: workspace["codeLens"]["refreshSupport"] == true,
        }
    }

    /// Whether a quick fix must travel as a command that has the client apply its edit.
    pub(crate) fn takes_fixes_as_commands(self) -> bool {
        !self.action_literals && self.applies_edits
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn lists(list: &Value, wanted: impl Into<Value>) -> bool {
    items(list).contains(&wanted.into())
}
