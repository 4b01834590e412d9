//! What an editor asks for by itself after an edit: tokens, hints, lenses and links.
//!
//! Nobody is waiting for these, so they give way to the next edit at once.

use lanekeeper_analysis::{File, Span};
use lanekeeper_base::{TextRange, TextSize};
use lanekeeper_ide::{Hint, HintKind, PlanSize, TokenKind};
use tokio::task::spawn_blocking;
use tower_lsp::jsonrpc::Result;
use tower_lsp::lsp_types::*;

use crate::commands;
use crate::snapshot::Snapshot;
use crate::transport::internal_error;
use crate::worker::{OnEdit, Worker};

const TOKEN_TYPES: [(TokenKind, SemanticTokenType); 7] = [
    (TokenKind::Package, SemanticTokenType::NAMESPACE),
    (TokenKind::Type, SemanticTokenType::TYPE),
    (TokenKind::Function, SemanticTokenType::FUNCTION),
    (TokenKind::Parameter, SemanticTokenType::PARAMETER),
    (TokenKind::Binding, SemanticTokenType::VARIABLE),
    (TokenKind::Field, SemanticTokenType::PROPERTY),
    (TokenKind::Word, SemanticTokenType::ENUM_MEMBER),
];

const DECLARATION: &str = "declaration";
const BUILTIN: &str = "defaultLibrary";

/// A modifier's index here is its bit in a token. The last three are the names of the classes.
const TOKEN_MODIFIERS: [&str; 5] = [DECLARATION, BUILTIN, "exact", "replay", "approx"];

pub(crate) fn token_options() -> SemanticTokensServerCapabilities {
    let legend = SemanticTokensLegend {
        token_types: TOKEN_TYPES.map(|(_, name)| name).into(),
        token_modifiers: TOKEN_MODIFIERS.map(SemanticTokenModifier::new).into(),
    };
    let full = Some(SemanticTokensFullOptions::Bool(true));
    SemanticTokensOptions { legend, full, range: Some(true), ..Default::default() }.into()
}

pub(crate) fn link_options() -> DocumentLinkOptions {
    DocumentLinkOptions { resolve_provider: None, work_done_progress_options: Default::default() }
}

/// The semantic tokens in `range`, or in the whole document if there is none.
pub(crate) async fn tokens(
    worker: &Worker,
    uri: Url,
    range: Option<Range>,
) -> Result<Option<SemanticTokens>> {
    let answer = worker.ask_giving_way(uri, move |snapshot, file| {
        let whole = TextRange::up_to(TextSize::of(file.text(&snapshot.db)));
        let range = range.map_or(whole, |range| snapshot.text_range(file, range));
        let mut data = Vec::new();
        // The protocol gives each token's position relative to that of the token before.
        let mut previous = Position::default();
        for token in lanekeeper_ide::tokens(&snapshot.db, file, range) {
            salsa::Database::unwind_if_revision_cancelled(&snapshot.db);
            let Range { start, end } = snapshot.range(Span { file, range: token.range });
            let previous_column = if start.line == previous.line { previous.character } else { 0 };
            data.push(SemanticToken {
                delta_line: start.line - previous.line,
                delta_start: start.character - previous_column,
                length: end.character - start.character,
                token_type: token_type(token.kind),
                token_modifiers_bitset: token_modifiers(&token),
            });
            previous = start;
        }
        SemanticTokens { result_id: None, data }
    });
    answer.await
}

fn token_type(kind: TokenKind) -> u32 {
    let index = TOKEN_TYPES.iter().position(|(listed, _)| *listed == kind);
    index.expect("the legend lists every kind of token") as u32
}

fn token_modifiers(token: &lanekeeper_ide::SemanticToken) -> u32 {
    let mut bits = 0;
    for (bit, name) in TOKEN_MODIFIERS.into_iter().enumerate() {
        let applies = match name {
            DECLARATION => token.is_declaration,
            BUILTIN => token.is_builtin,
            class_name => token.class.is_some_and(|class| class.name() == class_name),
        };
        if applies {
            bits |= 1 << bit;
        }
    }
    bits
}

pub(crate) async fn hints(worker: &Worker, params: InlayHintParams) -> Result<Option<Vec<InlayHint>>> {
    let range = params.range;
    let settings = worker.settings();
    let answer = worker.ask_giving_way(params.text_document.uri, move |snapshot, file| {
        let hints = lanekeeper_ide::hints(&snapshot.db, file, snapshot.text_range(file, range), &settings);
        hints.into_iter().map(|hint| inlay_hint(snapshot, file, hint)).collect()
    });
    answer.await
}

fn inlay_hint(snapshot: &Snapshot, file: File, hint: Hint) -> InlayHint {
    let is_class = hint.kind == HintKind::Class;
    InlayHint {
        position: snapshot.range(Span { file, range: TextRange::empty(hint.offset) }).start,
        label: hint.label.into(),
        kind: is_class.then_some(InlayHintKind::TYPE),
        tooltip: Some(hint.tooltip.into()),
        padding_left: Some(!is_class),
        padding_right: Some(is_class),
        text_edits: None,
        data: None,
    }
}

/// What a document's lenses act on.
enum LensSubject {
    Script,
    Main(Option<Box<PlanSize>>),
}

pub(crate) async fn lenses(worker: &Worker, uri: Url) -> Result<Option<Vec<CodeLens>>> {
    if !worker.settings().lenses {
        return Ok(Some(Vec::new()));
    }
    let answer = worker.ask_in_any_language(uri.clone(), OnEdit::GiveWay, |snapshot, file| {
        if file.is_python(&snapshot.db) {
            let demand = lanekeeper_ide::first_python_demand(&snapshot.db, file)?;
            return Some((snapshot.range(demand), LensSubject::Script));
        }
        let lenses = lanekeeper_ide::lenses(&snapshot.db, file)?;
        Some((snapshot.range(lenses.span), LensSubject::Main(lenses.plan.map(Box::new))))
    });
    let Some((range, subject)) = answer.await?.flatten() else { return Ok(Some(Vec::new())) };
    let commands = match subject {
        LensSubject::Script => vec![commands::for_script_lens(&uri)],
        LensSubject::Main(plan) => {
            let size = spawn_blocking(move || plan.map(|plan| plan.in_words()));
            commands::for_lenses(&uri, size.await.map_err(|_| internal_error())?.as_deref())
        }
    };
    let lens = |command| CodeLens { range, command: Some(command), data: None };
    Ok(Some(commands.into_iter().map(lens).collect()))
}

pub(crate) async fn links(worker: &Worker, uri: Url) -> Result<Option<Vec<DocumentLink>>> {
    let answer = worker.ask_giving_way(uri, |snapshot, file| {
        let link = |lanekeeper_ide::DocumentLink { range, target }| {
            let range = snapshot.range(Span { file, range });
            let target = Some(snapshot.folders.uri_of(&target)?);
            Some(DocumentLink { range, target, tooltip: None, data: None })
        };
        lanekeeper_ide::links(&snapshot.db, file).into_iter().filter_map(link).collect()
    });
    answer.await
}
