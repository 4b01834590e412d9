//! Places in a document and its imports, once the snapshot is gone: for failures, and for the answer's `graph`.

use std::path::PathBuf;
use std::sync::Arc;

use lanekeeper_analysis::{DrawnEdge, DrawnNode, File, Location, Span, with_imports};
use lanekeeper_syntax::Parse;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use tower_lsp::lsp_types::{self, Url};

use crate::features::Graph;
use crate::protocol::positions::{Encoding, Positions};
use crate::protocol::snapshot::Snapshot;

pub(super) struct Places {
    sources: FxHashMap<File, Source>,
    encoding: Encoding,
    /// That of the document.
    version: Option<i32>,
}

struct Source {
    uri: Option<Url>,
    is_open: bool,
    path: Arc<PathBuf>,
    parse: Arc<Parse>,
}

impl Places {
    pub(super) fn of(snapshot: &Snapshot, file: File) -> Self {
        let db = &snapshot.db;
        let source = |file: File| Source {
            uri: snapshot.identify(file).map(|(uri, _)| uri),
            is_open: snapshot.is_open(file),
            path: Arc::new(file.path(db).clone()),
            parse: file.parse(db).clone(),
        };
        Self {
            sources: with_imports(db, file).into_iter().map(|file| (file, source(file))).collect(),
            encoding: snapshot.abilities.encoding,
            version: snapshot.identify(file).and_then(|(_, version)| version),
        }
    }

    pub(super) fn locate(&self, span: Span) -> Location {
        let Source { path, parse, .. } = &self.sources[&span.file];
        Location { span, path: path.clone(), parse: parse.clone() }
    }

    /// For a client that draws the graph itself.
    pub(super) fn graph(&self, Graph { drawing, omitted }: &Graph) -> Value {
        let mut indexes = FxHashMap::<File, Positions>::default();
        let node = |node: &DrawnNode| {
            let span = node.location.span;
            let is_open = self.sources[&span.file].is_open;
            let index = || Positions::of_file(node.location.parse.text(), is_open, self.encoding);
            let range = indexes.entry(span.file).or_insert_with(index).range(span.range);
            json!({
                "id": node.id.0,
                "name": node.name,
                "label": node.label,
                "class": node.class,
                "blamed": node.is_blamed,
                "demand": node.is_demand,
                "result": node.is_result,
                "location": self.sources[&span.file].uri.clone().map(|uri| lsp_types::Location::new(uri, range)),
            })
        };
        let edge = |edge: &DrawnEdge| json!({"from": edge.from.0, "to": edge.reader.0, "carried": edge.is_carried, "blamed": edge.is_blamed});
        json!({
            "version": self.version,
            "nodes": drawing.nodes.iter().map(node).collect::<Value>(),
            "edges": drawing.edges.iter().map(edge).collect::<Value>(),
            "truncated": *omitted > 0,
            "omitted": omitted,
        })
    }
}
