//! What the client said it can do.

use tower_lsp::lsp_types::ClientCapabilities;

use super::positions::Encoding;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Abilities {
    pub(super) encoding: Encoding,
    /// It can refuse an edit that was made for another version of a document.
    pub(super) versioned_edits: bool,
}

impl Abilities {
    pub(super) fn of(client: &ClientCapabilities) -> Self {
        let encodings = || client.general.as_ref()?.position_encodings.as_deref();
        let versioned_edits = || client.workspace.as_ref()?.workspace_edit.as_ref()?.document_changes;
        Self {
            encoding: Encoding::negotiate(encodings().unwrap_or_default()),
            versioned_edits: versioned_edits().unwrap_or(false),
        }
    }
}
