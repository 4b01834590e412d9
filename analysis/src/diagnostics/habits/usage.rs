//! Recognises a use of one of Python's names in the tree. What the program itself declares is never one.

use lanekeeper_lattice::signature::Layout;
use lanekeeper_plan::entry::Local;
use lanekeeper_syntax::ast::{self, AstNode};
use lanekeeper_syntax::{SyntaxElement, SyntaxKind, SyntaxNode, TextSize, is_name};

use super::table::{Translation, translations};
use super::template::is_word_character;
use crate::body::source_map;
use crate::catalogue::builtins_named;
use crate::db::{Database, File};
use crate::names::import_graph::imported_package;
use crate::names::items::{constant_named, function_at, function_named};

const LIBRARIES: [&str; 6] = ["np", "numpy", "pd", "pandas", "math", "scipy"];

/// The modules of a library whose names are in the table as they stand.
const MODULES: [&str; 3] = ["linalg.", "random.", "special."];

pub(super) struct Usage {
    /// The whole expression, which a fix replaces.
    pub(super) node: SyntaxNode,
    pub(super) form: Form,
    pub(super) name: String,
    /// This is `None` if the name is not called.
    pub(super) arguments: Option<Vec<ast::Arg>>,
}

pub(super) enum Form {
    /// `cumsum(x)` or `True`.
    Bare,
    /// `np.sum(x)` or `np.pi`, with the library's name as it is written.
    Library(String),
    /// `x.sum()` or `x.T`, with what stands before the dot.
    Member(SyntaxElement),
}

impl Usage {
    pub(super) fn translations(&self) -> Vec<&'static Translation> {
        let prefix = match self.form {
            Form::Bare => "",
            Form::Library(_) => "np.",
            Form::Member(_) => ".",
        };
        translations(prefix, &self.name, self.arguments.is_some())
    }
}

/// The names that the program declares, as seen from one place.
pub(super) struct Surroundings<'db> {
    db: &'db Database,
    file: File,
    /// Those in scope, innermost first.
    locals: Vec<&'db Local>,
    function_start: TextSize,
}

impl<'db> Surroundings<'db> {
    pub(super) fn at(db: &'db Database, file: File, at: TextSize) -> Self {
        let Some(function) = function_at(db, file, at) else {
            return Self { db, file, locals: Vec::new(), function_start: at };
        };
        let function_start = function.range(db).start();
        let mut locals: Vec<_> = source_map(db, function).in_scope(at - function_start).collect();
        locals.sort_by_key(|local| std::cmp::Reverse(local.range.start()));
        Self { db, file, locals, function_start }
    }

    fn local(&self, name: &str) -> Option<&'db Local> {
        self.locals.iter().copied().find(|local| *local.name == *name)
    }

    fn is_value(&self, name: &str) -> bool {
        self.local(name).is_some() || constant_named(self.db, self.file, name.into()).is_some()
    }

    fn is_package(&self, name: &str) -> bool {
        imported_package(self.db, self.file, name).is_some()
    }

    /// Whether `name` is a record or a table, on which no builtin works.
    pub(super) fn has_fields(&self, name: &str) -> bool {
        self.local(name).is_some_and(|local| matches!(local.layout, Layout::Record(_) | Layout::Table(_)))
    }

    /// Whether the program gives its own meaning to a builtin or a predefined constant that `new` adds to `old`.
    pub(super) fn hides_a_name_in(&self, new: &str, old: &str) -> bool {
        let is_hidden_function = |name: &str| {
            let call = format!("{name}(");
            let own_calls = old.matches(&call).count() - old.matches(&format!(".{call}")).count();
            new.matches(&call).count() > own_calls
                && function_named(self.db, self.file, name.into()).is_some()
        };
        words(new).any(|word| match word {
            "nan" | "inf" | "pi" => self.is_value(word),
            _ => builtins_named(word).next().is_some() && is_hidden_function(word),
        })
    }

    /// Whether an expression, or a binding that it rests on, has a mark of a matrix. Shapes are not known yet.
    pub(super) fn may_be_matrix(&self, expression: &str) -> bool {
        const MARKS: [&str; 6] = ["Matrix", "matrix", "reshape", "beside", "windows", "transpose"];
        const MAX_BINDINGS: usize = 100;
        let mut seen = Vec::new();
        let mut pending = vec![expression];
        while let Some(text) = pending.pop() {
            if text.split('[').skip(1).any(|inside| inside.trim().is_empty()) {
                return true;
            }
            for word in words(text) {
                if MARKS.contains(&word) || seen.len() > MAX_BINDINGS {
                    return true;
                }
                if let Some(local) = self.local(word).filter(|_| !seen.contains(&word)) {
                    seen.push(word);
                    pending.push(&self.file.text(self.db)[local.declaration + self.function_start]);
                }
            }
        }
        false
    }

    /// The use of a Python name that `node` is, if it is one.
    pub(super) fn usage(&self, node: &SyntaxNode) -> Option<Usage> {
        let (receiver, name, arguments) = match node.kind() {
            SyntaxKind::NameRef => (None, ast::NameRef::cast(node.clone())?.name()?, None),
            SyntaxKind::Call => {
                let call = ast::Call::cast(node.clone())?;
                let (package, name) = call.callee()?;
                if package.as_ref().is_some_and(|package| self.is_package(package.text())) {
                    return None;
                }
                (package.map(SyntaxElement::Token), name, Some(call.args().collect()))
            }
            SyntaxKind::MethodCall => {
                let call = ast::MethodCall::cast(node.clone())?;
                (Some(call.receiver()?.into()), call.name()?, Some(call.args().collect()))
            }
            SyntaxKind::FieldAccess => {
                (Some(node.first_child()?.into()), ast::FieldAccess::cast(node.clone())?.name()?, None)
            }
            _ => return None,
        };
        let name = name.text().to_owned();
        let usage = |form, name| Usage { node: node.clone(), form, name, arguments };
        let Some(receiver) = receiver else {
            let is_declared = if node.kind() == SyntaxKind::Call {
                builtins_named(&name).next().is_some()
                    || function_named(self.db, self.file, (*name).into()).is_some()
            } else {
                self.is_value(&name)
            };
            return Some(usage(Form::Bare, name))
                .filter(|usage| !is_declared && !usage.translations().is_empty());
        };

        let path = receiver.to_string();
        let root = path.split('.').next()?;
        if path.split('.').all(is_name) && !self.is_value(root) {
            if !LIBRARIES.contains(&root) || self.is_package(root) {
                return None;
            }
            let dotted = format!("{path}.{name}");
            let inside = &dotted[root.len() + 1..];
            let name = MODULES.iter().find_map(|module| inside.strip_prefix(module)).unwrap_or(inside);
            return Some(usage(Form::Library(root.to_owned()), name.to_owned()));
        }
        let usage = usage(Form::Member(receiver), name);
        if usage.arguments.is_some() { Some(usage) } else { with_its_index(usage) }
    }
}

/// Takes the `[0]` of `x.shape[0]` as part of the name. Returns `None` for what is no attribute of Python's.
fn with_its_index(mut usage: Usage) -> Option<Usage> {
    if let Some(index) = usage.node.parent().and_then(ast::Index::cast)
        && let Some(position) = index.index().filter(|position| *position.syntax() != usage.node)
    {
        let name = format!("{}[{}]", usage.name, position.syntax());
        if !translations(".", &name, false).is_empty() {
            usage.name = name;
            usage.node = index.syntax().clone();
        }
    }
    (!usage.translations().is_empty()).then_some(usage)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character| !is_word_character(character)).filter(|word| !word.is_empty())
}
