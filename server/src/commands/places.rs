//! Places in a document and its imports, once the snapshot is gone: for the answer's `graph`, and for a failure.

use std::path::PathBuf;

use lanekeeper_analysis::{DrawnCall, DrawnEdge, DrawnNode, File, with_imports};
use lanekeeper_base::lines::PositionEncoding;
use lanekeeper_ide::ShownGraph;
use lanekeeper_plan::entry::Location;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use tower_lsp::lsp_types::{self, Url};

use crate::positions::Positions;
use crate::snapshot::Snapshot;

pub(super) struct Places {
    sources: FxHashMap<PathBuf, SourceDocument>,
    encoding: PositionEncoding,
    /// The version of the document that the command was run on.
    version: Option<i32>,
}

struct SourceDocument {
    uri: Option<Url>,
    is_open: bool,
}

impl Places {
    pub(super) fn of(snapshot: &Snapshot, file: File) -> Self {
        let db = &snapshot.db;
        let source = |file: File| SourceDocument {
            uri: snapshot.identify(file).map(|(uri, _)| uri),
            is_open: snapshot.is_open(file),
        };
        Self {
            sources: with_imports(db, file)
                .into_iter()
                .map(|file| (file.path(db).clone(), source(file)))
                .collect(),
            encoding: snapshot.capabilities.encoding,
            version: snapshot.identify(file).and_then(|(_, version)| version),
        }
    }

    pub(super) fn location(&self, Location { file, range }: &Location) -> Option<lsp_types::Location> {
        let source = self.sources.get(&file.path)?;
        let range = Positions::new(file.contents.lines(), source.is_open, self.encoding).range(*range);
        Some(lsp_types::Location::new(source.uri.clone()?, range))
    }

    /// The graph as JSON, for a client that draws the graph itself.
    pub(super) fn graph(&self, ShownGraph { drawing, omitted }: &ShownGraph) -> Value {
        let node = |node: &DrawnNode| {
            let origin =
                if node.is_blamed_origin { Some("blamed") } else { node.is_origin.then_some("other") };
            json!({
                "id": node.id.0,
                "value": node.value.0,
                "statement": node.statement,
                "call": node.call,
                "origin": origin,
                "name": node.name,
                "label": node.label,
                "class": node.class,
                "blamed": node.is_blamed,
                "demand": node.is_demand,
                "result": node.is_result,
                "location": self.location(&node.location),
            })
        };
        let edge = |edge: &DrawnEdge| {
            json!({
                "from": edge.from.0,
                "to": edge.reader.0,
                "carried": edge.is_carried,
                "blamed": edge.is_blamed,
            })
        };
        let call = |(id, call): (&u32, &DrawnCall)| {
            json!({
                "id": id,
                "parent": call.parent,
                "function": call.function,
                "statement": call.statement,
                "location": self.location(&call.location),
            })
        };
        json!({
            "version": self.version,
            "uri": self.sources[&drawing.path].uri,
            "calls": drawing.calls.iter().map(call).collect::<Value>(),
            "nodes": drawing.nodes.iter().map(node).collect::<Value>(),
            "edges": drawing.edges.iter().map(edge).collect::<Value>(),
            "truncated": *omitted > 0,
            "omitted": omitted,
        })
    }
}
