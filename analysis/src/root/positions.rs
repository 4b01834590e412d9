//! Looks up where a site is written.

use std::sync::Arc;

use lanekeeper_lattice::NodeId;
use lanekeeper_lattice::check::Checked;
use lanekeeper_lattice::graph::Site;
use lanekeeper_plan::entry::{Entry, FunctionSource, SourceFile};
use lanekeeper_syntax::ast::AstNode;
use lanekeeper_syntax::{Parse, SyntaxNode, TextRange};
use rustc_hash::FxHashMap;

use crate::body::source_map;
use crate::db::{Db, File, Span};
use crate::names::items::FunctionKey;
use crate::root::RootGraph;

/// The innermost node of type `N` around the start of `span`.
pub(crate) fn enclosing<N: AstNode>(db: &Db, span: Span) -> Option<N> {
    ancestors(span.file.parse(db), span.range).find_map(N::cast)
}

fn ancestors(parse: &Parse, range: TextRange) -> impl Iterator<Item = SyntaxNode> + use<> {
    parse.token_at(range.start()).into_iter().flat_map(|token| token.parent_ancestors())
}

/// A checked root with its positions.
pub(crate) struct Positioned {
    pub(crate) graph: Arc<RootGraph>,
    pub(crate) entry: Entry,
}

impl Positioned {
    pub(crate) fn new(db: &Db, graph: Arc<RootGraph>) -> Self {
        let mut files = FxHashMap::default();
        let source = |key: &FunctionKey| {
            let function = key.function(db).expect("the graph is of this revision");
            FunctionSource {
                file: files.entry(key.file).or_insert_with(|| source_file(db, key.file)).clone(),
                start: function.range(db).start(),
                map: source_map(db, function).clone(),
            }
        };
        let entry = Entry::new(graph.checked.clone(), graph.keys.iter().map(source).collect());
        Self { graph, entry }
    }

    pub(crate) fn checked(&self) -> &Checked {
        &self.graph.checked
    }

    /// Where a node was first built.
    pub(crate) fn span_of(&self, node: NodeId) -> Span {
        self.span(self.checked()[node].site)
    }

    pub(crate) fn span(&self, site: Site) -> Span {
        let file = self.graph.function_of(site).file;
        Span { file, range: self.entry.location(site).range }
    }
}

fn source_file(db: &Db, file: File) -> Arc<SourceFile> {
    let parse = file.parse(db);
    let package = parse.file().package().and_then(|package| package.name());
    Arc::new(SourceFile {
        path: file.path(db).clone(),
        package: package.map_or_else(String::new, |name| name.text().to_owned()),
        contents: parse.indexed_text().clone(),
    })
}
