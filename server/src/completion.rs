//! Completion and signature help, in the protocol's types.

use std::path::Path;
use std::time::Duration;

use lanekeeper_base::source::FileSource;
use lanekeeper_ide::{CallSignature, Completion, CompletionKind, WantedFiles};
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use tower_lsp::jsonrpc::Result;
use tower_lsp::lsp_types::*;

use crate::capabilities::ClientCapabilities;
use crate::markup;
use crate::worker::Worker;

/// At most this many entries of a folder are read to complete a path.
const MAX_ENTRIES: usize = 5_000;

/// A file whose columns take longer than this to read, as on a stalled network drive, completes none.
const COLUMNS_TIMEOUT: Duration = Duration::from_secs(2);

pub(crate) fn options() -> CompletionOptions {
    let triggers = [".", "@", "\"", "/"].map(String::from).into();
    CompletionOptions { trigger_characters: Some(triggers), ..Default::default() }
}

pub(crate) fn signature_options() -> SignatureHelpOptions {
    SignatureHelpOptions {
        trigger_characters: Some(["(", ","].map(String::from).into()),
        retrigger_characters: Some([":", ")"].map(String::from).into()),
        ..Default::default()
    }
}

pub(crate) async fn complete(
    worker: &Worker,
    params: CompletionParams,
) -> Result<Option<CompletionResponse>> {
    let follows_slash =
        params.context.and_then(|context| context.trigger_character).is_some_and(|it| it == "/");
    let answer = worker.ask_at(params.text_document_position, move |snapshot, file, offset| {
        let mut offered = lanekeeper_ide::completions(&snapshot.db, file, offset)?;
        match &offered.wanted_files {
            Some(wanted) => offered.items = paths(file.path(&snapshot.db), wanted),
            // Outside a path, a slash is a division or the start of a comment.
            None if follows_slash => return None,
            None => {}
        }
        Some((snapshot.range(offered.replaced), snapshot.capabilities, offered))
    });
    let Some((range, capabilities, mut offered)) = answer.await? else { return Ok(None) };
    // The snapshot is gone by now, so no edit waits for the disk.
    if let Some(wanted) = &offered.wanted_columns
        && let Some(columns) = column_names(wanted.source.clone()).await
    {
        (offered.items, offered.is_incomplete) = wanted.completions(&columns);
    }
    let items = offered.items.into_iter().enumerate().map(|(rank, it)| item(it, rank, range, capabilities));
    Ok(Some(CompletionList { is_incomplete: offered.is_incomplete, items: items.collect() }.into()))
}

async fn column_names(source: FileSource) -> Option<Vec<String>> {
    let reading = spawn_blocking(move || lanekeeper_data::column_names(&source));
    let read = timeout(COLUMNS_TIMEOUT, reading).await.ok()?.ok()?;
    read.inspect_err(|error| tracing::debug!(%error, "cannot read a table's columns to complete a field"))
        .ok()
}

/// The files and folders that can continue a path that is written in `source`, with the files first.
fn paths(source: &Path, wanted: &WantedFiles) -> Vec<Completion> {
    let folder = source.parent().unwrap_or(source).join(&wanted.folder);
    let entries = match folder.read_dir() {
        Ok(entries) => entries,
        Err(error) => {
            tracing::debug!(?folder, %error, "cannot list a folder to complete a path");
            return Vec::new();
        }
    };
    let mut items = Vec::new();
    for entry in entries.take(MAX_ENTRIES).flatten() {
        let Ok(name) = entry.file_name().into_string() else { continue };
        // Hidden entries are left out, and so are names that would need escapes in a string.
        if name.starts_with('.') || name.contains(['"', '\\', '\n', '\r']) {
            continue;
        }
        let path = entry.path();
        let has_wanted_extension = wanted.extensions.iter().any(|&it| path.extension() == Some(it.as_ref()));
        if path.is_dir() {
            items.push(Completion::new(CompletionKind::Folder, name));
        } else if has_wanted_extension && path != source {
            items.push(Completion::new(CompletionKind::File, name));
        }
    }
    items.sort_by_cached_key(|item| (item.kind == CompletionKind::Folder, item.label.clone()));
    items
}

fn item(
    completion: Completion,
    rank: usize,
    range: Range,
    capabilities: ClientCapabilities,
) -> CompletionItem {
    let snippet = completion.snippet.filter(|_| capabilities.snippets);
    CompletionItem {
        kind: Some(match completion.kind {
            CompletionKind::Value => CompletionItemKind::VARIABLE,
            CompletionKind::Constant if !capabilities.later_completion_kinds => CompletionItemKind::VALUE,
            CompletionKind::Constant => CompletionItemKind::CONSTANT,
            CompletionKind::Function => CompletionItemKind::FUNCTION,
            CompletionKind::Package => CompletionItemKind::MODULE,
            CompletionKind::Field => CompletionItemKind::FIELD,
            CompletionKind::Label => CompletionItemKind::PROPERTY,
            CompletionKind::Word if !capabilities.later_completion_kinds => CompletionItemKind::VALUE,
            CompletionKind::Word => CompletionItemKind::ENUM_MEMBER,
            CompletionKind::Keyword => CompletionItemKind::KEYWORD,
            CompletionKind::Type if !capabilities.later_completion_kinds => CompletionItemKind::CLASS,
            CompletionKind::Type => CompletionItemKind::STRUCT,
            CompletionKind::File => CompletionItemKind::FILE,
            CompletionKind::Folder if !capabilities.later_completion_kinds => CompletionItemKind::FILE,
            CompletionKind::Folder => CompletionItemKind::FOLDER,
        }),
        // Editors show this beside every item, and `detail` only beside the selected one.
        label_details: (capabilities.label_details && completion.detail.is_some())
            .then(|| CompletionItemLabelDetails { detail: None, description: completion.detail.clone() }),
        detail: completion.detail,
        documentation: completion
            .documentation
            .map(|text| markup::documentation(text, capabilities.markdown_in_completion)),
        sort_text: Some(format!("{rank:04}")),
        // Without its `@`, the word `@bless` is found by typing `bl`.
        filter_text: completion.label.strip_prefix('@').map(String::from),
        insert_text_format: snippet.is_some().then_some(InsertTextFormat::SNIPPET),
        text_edit: Some(TextEdit::new(range, snippet.unwrap_or_else(|| completion.label.clone())).into()),
        label: completion.label,
        ..Default::default()
    }
}

pub(crate) async fn signature_help(
    worker: &Worker,
    params: SignatureHelpParams,
) -> Result<Option<SignatureHelp>> {
    let answer = worker.ask_at(params.text_document_position_params, |snapshot, file, offset| {
        let help = lanekeeper_ide::signature_help(&snapshot.db, file, offset)?;
        let signatures: Vec<_> =
            help.forms.iter().map(|form| signature(form, snapshot.capabilities)).collect();
        let active_parameter = help.forms[help.active_form].active_parameter.map(|index| index as u32);
        Some(SignatureHelp { signatures, active_signature: Some(help.active_form as u32), active_parameter })
    });
    answer.await
}

fn signature(form: &CallSignature, capabilities: ClientCapabilities) -> SignatureInformation {
    let units = |end: usize| form.label[..end].encode_utf16().count() as u32;
    let parameters = form.parameters.iter().map(|range| ParameterInformation {
        label: if capabilities.parameter_offsets {
            ParameterLabel::LabelOffsets([units(range.start), units(range.end)])
        } else {
            ParameterLabel::Simple(form.label[range.clone()].to_owned())
        },
        documentation: None,
    });
    SignatureInformation {
        label: form.label.clone(),
        documentation: form
            .documentation
            .map(|text| markup::documentation(text, capabilities.markdown_in_signatures)),
        // An index that is missing or out of range means the first parameter. So the only way to mark none is
        // to list none.
        parameters: Some(if form.active_parameter.is_some() { parameters.collect() } else { Vec::new() }),
        active_parameter: form
            .active_parameter
            .filter(|_| capabilities.active_parameter_per_signature)
            .map(|index| index as u32),
    }
}
