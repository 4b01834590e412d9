//! The workspace's folders, as the client spells them and as the disk does.
//!
//! The loader knows a file by its real path. An editor that opened the folder through a link would take that path
//! for another file, and open a second buffer for it.

use std::path::{Path, PathBuf};

use tower_lsp::lsp_types::{
    InitializeParams, OneOf, Url, WorkspaceFolder, WorkspaceFoldersChangeEvent,
    WorkspaceFoldersServerCapabilities,
};

use crate::uri;

#[derive(Clone, Default)]
pub(crate) struct Folders(Vec<Folder>);

#[derive(Clone)]
struct Folder {
    spelling: PathBuf,
    real: PathBuf,
}

impl Folders {
    pub(crate) fn capabilities() -> WorkspaceFoldersServerCapabilities {
        WorkspaceFoldersServerCapabilities {
            supported: Some(true),
            change_notifications: Some(OneOf::Left(true)),
        }
    }

    /// The change that adds the folders of `initialize`, in any of the three ways to give them.
    pub(crate) fn first_change(params: &InitializeParams) -> WorkspaceFoldersChangeEvent {
        let mut added = params.workspace_folders.clone().unwrap_or_default();
        #[allow(deprecated, reason = "old clients send only this")]
        let root_path = params.root_path.as_deref();
        if let Some(uri) = params.root_uri.clone().or_else(|| uri::from_path(Path::new(root_path?))) {
            added.push(WorkspaceFolder { uri, name: String::new() });
        }
        WorkspaceFoldersChangeEvent { added, removed: Vec::new() }
    }

    pub(crate) fn change(&mut self, change: &WorkspaceFoldersChangeEvent) {
        for removed in change.removed.iter().filter_map(|folder| uri::to_path(&folder.uri)) {
            self.0.retain(|folder| folder.spelling != removed);
        }
        for spelling in change.added.iter().filter_map(|folder| uri::to_path(&folder.uri)) {
            let real = dunce::canonicalize(&spelling).unwrap_or_else(|_| spelling.clone());
            self.0.push(Folder { spelling, real });
        }
    }

    /// The real paths of the folders that are not inside another.
    pub(crate) fn roots(&self) -> Vec<PathBuf> {
        let mut roots: Vec<_> = self.0.iter().map(|folder| folder.real.clone()).collect();
        roots.sort();
        roots.dedup_by(|inner, outer| inner.starts_with(outer));
        roots
    }

    pub(crate) fn contains(&self, real: &Path) -> bool {
        self.0.iter().any(|folder| real.starts_with(&folder.real))
    }

    /// The URI that the client would give a file that it has not opened.
    pub(crate) fn uri_of(&self, real: &Path) -> Option<Url> {
        for folder in &self.0 {
            if let Ok(inside) = real.strip_prefix(&folder.real) {
                return uri::from_path(&folder.spelling.join(inside));
            }
        }
        uri::from_path(real)
    }
}
