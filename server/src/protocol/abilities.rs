//! What the client said it can do.

use tower_lsp::lsp_types::ClientCapabilities;

use super::positions::Encoding;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Abilities {
    pub(super) encoding: Encoding,
    /// It can refuse an edit that was made for another version of a document.
    pub(super) versioned_edits: bool,
    /// It asks for a code action's edit when the action is picked.
    pub(super) resolves_edits: bool,
    pub(super) snippets: bool,
    /// It shows a note beside each completion.
    pub(super) label_details: bool,
    /// It takes a parameter as offsets into its signature.
    pub(super) parameter_offsets: bool,
    pub(super) nests_symbols: bool,
    pub(super) shows_documents: bool,
    /// It lets the server start a progress bar.
    pub(super) shows_progress: bool,
    pub(super) watches_files: bool,
    /// It asks for them again when the server says so.
    pub(super) refreshes_tokens: bool,
    pub(super) refreshes_hints: bool,
    pub(super) refreshes_lenses: bool,
}

impl Abilities {
    pub(super) fn of(client: &ClientCapabilities) -> Self {
        let encodings = || client.general.as_ref()?.position_encodings.as_deref();
        let versioned_edits = || client.workspace.as_ref()?.workspace_edit.as_ref()?.document_changes;
        let resolved = || client.text_document.as_ref()?.code_action.as_ref()?.resolve_support.as_ref();
        let window = client.window.as_ref();
        let workspace = client.workspace.as_ref();
        let document = client.text_document.as_ref();
        let completion = document.and_then(|it| it.completion.as_ref()?.completion_item.as_ref());
        let signature = document.and_then(|it| it.signature_help.as_ref()?.signature_information.as_ref());
        let parameter = signature.and_then(|it| it.parameter_information.as_ref());
        let symbols = document.and_then(|it| it.document_symbol.as_ref());
        Self {
            watches_files: workspace.and_then(|it| it.did_change_watched_files?.dynamic_registration)
                == Some(true),
            refreshes_tokens: workspace.and_then(|it| it.semantic_tokens.as_ref()?.refresh_support)
                == Some(true),
            refreshes_hints: workspace.and_then(|it| it.inlay_hint.as_ref()?.refresh_support) == Some(true),
            refreshes_lenses: workspace.and_then(|it| it.code_lens.as_ref()?.refresh_support) == Some(true),
            snippets: completion.and_then(|it| it.snippet_support) == Some(true),
            label_details: completion.and_then(|it| it.label_details_support) == Some(true),
            parameter_offsets: parameter.and_then(|it| it.label_offset_support) == Some(true),
            nests_symbols: symbols.and_then(|it| it.hierarchical_document_symbol_support) == Some(true),
            shows_documents: window.and_then(|it| it.show_document.as_ref()).is_some_and(|it| it.support),
            shows_progress: window.and_then(|it| it.work_done_progress).unwrap_or(false),
            resolves_edits: resolved().is_some_and(|it| it.properties.iter().any(|name| name == "edit")),
            encoding: Encoding::negotiate(encodings().unwrap_or_default()),
            versioned_edits: versioned_edits().unwrap_or(false),
        }
    }
}
