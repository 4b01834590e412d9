//! Looks up where a site is written, and words for what is there.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use lanekeeper_base::lines::LineColumn;
use lanekeeper_base::spelling::shorten;
use lanekeeper_syntax::ast::{self, AstNode};
use lanekeeper_syntax::{Parse, SyntaxNode, TextRange, TextSize};

use crate::body::{Instruction, Local, SourceMap, source_map};
use crate::db::{Db, File, Span};
use crate::graph::{Checked, NodeId, Op, Site};
use crate::root::Place;

impl Place {
    pub(crate) fn span(&self, db: &Db) -> Span {
        let function = self.function.function(db).expect("places are used in the revision that made them");
        let range = source_map(db, function).ranges[self.instruction as usize] + function.range(db).start();
        Span { file: self.function.file, range }
    }
}

/// The innermost node of type `N` around the start of `span`.
pub(crate) fn enclosing<N: AstNode>(db: &Db, span: Span) -> Option<N> {
    ancestors(span.file.parse(db), span.range).find_map(N::cast)
}

fn ancestors(parse: &Parse, range: TextRange) -> impl Iterator<Item = SyntaxNode> + use<> {
    parse.token_at(range.start()).into_iter().flat_map(|token| token.parent_ancestors())
}

/// A span with its file's text, so that it outlives the revision.
#[derive(Clone, Debug)]
pub struct Location {
    pub span: Span,
    pub path: Arc<PathBuf>,
    pub parse: Arc<Parse>,
}

impl Location {
    pub fn start(&self) -> LineColumn {
        self.parse.lines().line_column(self.span.range.start())
    }

    pub fn text(&self) -> &str {
        &self.parse.text()[self.span.range]
    }

    pub fn file_name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }
}

/// As in `stats.lane:5:16`.
impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let LineColumn { line, column } = self.start();
        write!(formatter, "{}:{line}:{column}", self.file_name())
    }
}

#[derive(Clone, Debug)]
struct Written {
    file: File,
    path: Arc<PathBuf>,
    parse: Arc<Parse>,
    start: TextSize,
    map: Arc<SourceMap>,
}

/// A checked graph with its positions. It holds no snapshot.
#[derive(Clone, Debug)]
pub struct Positioned {
    pub checked: Arc<Checked>,
    /// For each function that the root reaches.
    functions: Vec<Written>,
}

impl Positioned {
    pub(crate) fn new(db: &Db, checked: Arc<Checked>) -> Self {
        let mut paths = rustc_hash::FxHashMap::default();
        let written = |reached: &crate::graph::Reached| {
            let (file, function) =
                (reached.key.file, reached.key.function(db).expect("the graph is of this revision"));
            let path = paths.entry(file).or_insert_with(|| Arc::new(file.path(db).clone())).clone();
            Written {
                file,
                path,
                parse: file.parse(db).clone(),
                start: function.range(db).start(),
                map: source_map(db, function).clone(),
            }
        };
        Self { functions: checked.functions.iter().map(written).collect(), checked }
    }

    fn written(&self, site: Site) -> &Written {
        &self.functions[self.checked.frames[site.frame as usize].function as usize]
    }

    pub fn span(&self, site: Site) -> Span {
        let written = self.written(site);
        Span { file: written.file, range: written.map.ranges[site.instruction as usize] + written.start }
    }

    /// The site, then the call that led into its function, and so on out to the root.
    pub fn spans_out_from(&self, site: Site) -> impl Iterator<Item = Span> {
        self.checked.call_path(site).map(|site| self.span(site))
    }

    pub fn location(&self, site: Site) -> Location {
        let written = self.written(site);
        Location { span: self.span(site), path: written.path.clone(), parse: written.parse.clone() }
    }

    pub fn location_of(&self, node: NodeId) -> Location {
        self.location(self.checked[node].site)
    }

    /// The root's own names.
    pub(crate) fn locals(&self) -> &[Local] {
        &self.functions[0].map.locals
    }

    /// A name for each node that has one: the first that it got, from the outermost function.
    pub fn names(&self) -> Vec<Option<String>> {
        let mut names = vec![None; self.checked.nodes.len()];
        for (frame, expansion) in (0..).zip(&self.checked.frames) {
            for local in &self.functions[expansion.function as usize].map.locals {
                for (part, &node) in self.checked.slots(frame, local.slots).iter().enumerate() {
                    for node in [node, self.checked.under_demands(node)] {
                        names[node.index()].get_or_insert_with(|| local.shape.part_name(&local.name, part));
                    }
                }
            }
        }
        names
    }

    /// The innermost binding whose right-hand side holds the site.
    pub(crate) fn binding_around(&self, site: Site) -> Option<&Local> {
        let written = self.written(site);
        let binding = ancestors(&written.parse, self.span(site).range).find_map(ast::Binding::cast)?;
        let end = binding.range().end() - written.start;
        // Locals come into scope where their declarations end.
        let first = written.map.locals.partition_point(|local| local.declaration.end() < end);
        written.map.locals.get(first).filter(|local| local.declaration.end() == end)
    }

    /// The word or symbol that a site is written with, in backquotes.
    pub(crate) fn quoted(&self, site: Site) -> String {
        format!("`{}`", shorten(self.location(site).text()))
    }

    /// As in "`partial`" or "the result of `norm`": what holds the site.
    pub(crate) fn holder(&self, site: Site) -> String {
        match self.binding_around(site) {
            Some(binding) => format!("`{}`", shorten(&binding.name)),
            None => format!("the result of `{}`", shorten(&self.checked.function_of(site).key.name)),
        }
    }

    /// As in "`total`" or "the parameter `v` of `scale`": what a demand is made of.
    pub(crate) fn subject(&self, demand: NodeId) -> String {
        let site = self.checked[demand].site;
        let part = self.checked[demand]
            .op
            .demand()
            .and_then(|demand| demand.record)
            .map_or(0, |first| demand.index() - first.index());
        let function = shorten(&self.checked.function_of(site).key.name);
        match (self.checked.instruction(site), self.checked.declared_at(site), self.binding_around(site)) {
            (Instruction::Return, Some(result), _) => match result.shape.fields().get(part) {
                Some(field) => format!("the field `{field}` of `{function}`'s result"),
                None => format!("the result of `{function}`"),
            },
            (_, Some(parameter), _) => format!(
                "the parameter `{}` of `{function}`",
                parameter.shape.part_name(&parameter.name, part)
            ),
            (_, _, Some(binding)) => format!("`{}`", shorten(&binding.shape.part_name(&binding.name, part))),
            _ => "this binding".to_owned(),
        }
    }

    /// As in "the free `sum` in `partial`".
    pub(crate) fn describe_origin(&self, origin: NodeId) -> String {
        let site = self.checked[origin].site;
        let adjective = match self.checked[origin].op {
            Op::Reduce { kernel, .. } => match kernel.class() {
                crate::Class::Approx => "free",
                _ if kernel == crate::Kernel::FoldTree => "tree-ordered",
                _ => "blocked",
            },
            Op::Opaque => "unblessed call of",
            _ => "unblessed",
        };
        format!("the {adjective} {} in {}", self.quoted(site), self.holder(site))
    }
}
