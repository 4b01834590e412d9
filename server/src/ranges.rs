//! Folding and selection ranges.

use lanekeeper_analysis::Span;
use lanekeeper_ide::{Fold, FoldKind};
use tower_lsp::jsonrpc::Result;
use tower_lsp::lsp_types::*;

use crate::worker::Worker;

/// The folds are given in whole lines, which every client can fold.
pub(crate) async fn folds(worker: &Worker, uri: Url) -> Result<Option<Vec<FoldingRange>>> {
    let answer = worker.ask_giving_way(uri, |snapshot, file| {
        let fold = |Fold { range, kind }| {
            let Range { start, end } = snapshot.range(Span { file, range });
            let kind = match kind {
                FoldKind::Brackets => None,
                FoldKind::Comments => Some(FoldingRangeKind::Comment),
                FoldKind::Imports => Some(FoldingRangeKind::Imports),
            };
            FoldingRange { start_line: start.line, end_line: end.line, kind, ..FoldingRange::default() }
        };
        lanekeeper_ide::folds(&snapshot.db, file).into_iter().map(fold).collect()
    });
    answer.await
}

pub(crate) async fn selections(
    worker: &Worker,
    params: SelectionRangeParams,
) -> Result<Option<Vec<SelectionRange>>> {
    let positions = params.positions;
    let answer = worker.ask_as_sent(params.text_document.uri, move |snapshot, file| {
        let steps = |&position: &Position| {
            let ranges = lanekeeper_ide::selections(&snapshot.db, file, snapshot.offset(file, position));
            let mut innermost = None;
            for range in ranges.into_iter().rev() {
                let range = snapshot.range(Span { file, range });
                innermost = Some(SelectionRange { range, parent: innermost.map(Box::new) });
            }
            // The answer must have one entry for each position.
            innermost.unwrap_or(SelectionRange { range: Range::new(position, position), parent: None })
        };
        positions.iter().map(steps).collect()
    });
    answer.await
}
