//! Requests to the client whose answers do not matter.
//!
//! They go straight to the outbox. tower-lsp would keep each until it is answered, which may be never.

use serde_json::{Value, json};
use tower_lsp::lsp_types::notification::{DidChangeWatchedFiles, Notification};
use tower_lsp::lsp_types::request::{
    ApplyWorkspaceEdit, CodeLensRefresh, InlayHintRefreshRequest, RegisterCapability, Request,
    SemanticTokensRefresh,
};

use crate::capabilities::ClientCapabilities;
use crate::outbox::Outbox;

pub(crate) struct ClientRequests {
    outbox: Outbox,
    sent: u64,
}

impl ClientRequests {
    pub(crate) fn new(outbox: Outbox) -> Self {
        Self { outbox, sent: 0 }
    }

    pub(crate) fn watch_files(&mut self) {
        let options = json!({"watchers": [{"globPattern": "**/*.lane"}, {"globPattern": "**/*.py"}]});
        let registration =
            json!({"id": "lane/files", "method": DidChangeWatchedFiles::METHOD, "registerOptions": options});
        self.send(RegisterCapability::METHOD, Some(json!({"registrations": [registration]})));
    }

    pub(crate) fn apply_edit(&mut self, edit: Value) {
        self.send(ApplyWorkspaceEdit::METHOD, Some(json!({"edit": edit})));
    }

    /// Has the client ask again for tokens, hints and lenses, as far as it can.
    pub(crate) fn refresh_decorations(&mut self, capabilities: ClientCapabilities) {
        if capabilities.refreshes_tokens {
            self.send(SemanticTokensRefresh::METHOD, None);
        }
        if capabilities.refreshes_hints {
            self.send(InlayHintRefreshRequest::METHOD, None);
        }
        if capabilities.refreshes_lenses {
            self.send(CodeLensRefresh::METHOD, None);
        }
    }

    fn send(&mut self, method: &str, params: Option<Value>) {
        self.sent += 1;
        // tower-lsp's own ids are numbers, so these cannot clash with them.
        let mut request = json!({"jsonrpc": "2.0", "id": format!("lane/{}", self.sent), "method": method});
        if let Some(params) = params {
            request["params"] = params;
        }
        self.outbox.send(request);
    }
}
