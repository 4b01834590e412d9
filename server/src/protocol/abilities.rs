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
    pub(super) shows_documents: bool,
    /// It lets the server start a progress bar.
    pub(super) shows_progress: bool,
}

impl Abilities {
    pub(super) fn of(client: &ClientCapabilities) -> Self {
        let encodings = || client.general.as_ref()?.position_encodings.as_deref();
        let versioned_edits = || client.workspace.as_ref()?.workspace_edit.as_ref()?.document_changes;
        let resolved = || client.text_document.as_ref()?.code_action.as_ref()?.resolve_support.as_ref();
        let window = client.window.as_ref();
        Self {
            shows_documents: window.and_then(|it| it.show_document.as_ref()).is_some_and(|it| it.support),
            shows_progress: window.and_then(|it| it.work_done_progress).unwrap_or(false),
            resolves_edits: resolved().is_some_and(|it| it.properties.iter().any(|name| name == "edit")),
            encoding: Encoding::negotiate(encodings().unwrap_or_default()),
            versioned_edits: versioned_edits().unwrap_or(false),
        }
    }
}
