//! How to spell a library's function at a place in a file, with the import that this takes.

use ruff_python_ast::helpers::is_docstring_stmt;
use ruff_python_ast::{AnyNodeRef, Expr, Stmt};
use ruff_text_size::{Ranged, TextRange, TextSize};

use super::source::{Source, TextEdit};

/// The names under which the package is imported: the first that the file leaves free.
const PACKAGE_ALIASES: [&str; 4] = ["lk", "lanekeeper", "_lk", "_lanekeeper"];

pub(super) struct Spelling {
    pub(super) text: String,
    pub(super) import: Option<TextEdit>,
}

/// A name that an import binds.
struct Binding<'a> {
    name: &'a str,
    /// The dotted name of what it stands for.
    target: String,
    statement: TextRange,
}

pub(super) struct Imports<'a, 'source> {
    source: &'source Source<'a>,
    /// Those of every scope.
    bindings: Vec<Binding<'a>>,
}

impl<'a, 'source> Imports<'a, 'source> {
    pub(super) fn new(source: &'source Source<'a>) -> Self {
        let mut bindings = Vec::new();
        for node in Source::nodes(source.module.into()) {
            let statement = node.range();
            if let AnyNodeRef::StmtImport(import) = node {
                for alias in &import.names {
                    let module = alias.name.as_str();
                    let package = module.split('.').next().unwrap_or(module);
                    let (name, target) = match &alias.asname {
                        Some(name) => (name.as_str(), module),
                        None => (package, package),
                    };
                    bindings.push(Binding { name, target: target.to_owned(), statement });
                }
            } else if let AnyNodeRef::StmtImportFrom(import) = node {
                let dots = if import.level > 0 { "." } else { "" };
                let module = import.module.as_ref().map_or("", |module| module.as_str());
                for alias in &import.names {
                    let name = alias.asname.as_ref().unwrap_or(&alias.name).as_str();
                    bindings.push(Binding {
                        name,
                        target: format!("{dots}{module}.{}", alias.name),
                        statement,
                    });
                }
            }
        }
        Self { source, bindings }
    }

    /// Whether the file imports this top-level module, or something from it.
    pub(super) fn has(&self, library: &str) -> bool {
        self.bindings.iter().any(|binding| binding.target.split('.').next() == Some(library))
    }

    /// Whether `name` means Python's builtin throughout the file.
    pub(super) fn is_builtin(&self, name: &str) -> bool {
        self.can_mean(name, &format!("builtins.{name}"))
    }

    /// Whether `expression` ends in the last part of the dotted name `function`, or is an alias of it.
    pub(super) fn may_name(&self, expression: &Expr, function: &str) -> bool {
        let member = function.rsplit('.').next();
        match expression {
            Expr::Attribute(attribute) => Some(attribute.attr.as_str()) == member,
            Expr::Name(name) => {
                let is_alias =
                    |binding: &Binding<'_>| binding.name == name.id.as_str() && binding.target == function;
                Some(name.id.as_str()) == member || self.bindings.iter().any(is_alias)
            }
            _ => false,
        }
    }

    /// Whether the file binds `name` to nothing but `target`, if it binds it at all.
    fn can_mean(&self, name: &str, target: &str) -> bool {
        let mut bound = self.bindings.iter().filter(|binding| binding.name == name);
        !self.source.assigns(name) && bound.all(|binding| binding.target == target)
    }

    /// Spells a dotted name such as `lanekeeper.dot` for the code at `site`.
    pub(super) fn spell(&self, function: &str, site: TextRange) -> Option<Spelling> {
        let covering = self.source.covering(site)?;
        let is_in_function = covering.ancestors().any(|node| matches!(node, AnyNodeRef::StmtFunctionDef(_)));
        for scope in covering.ancestors() {
            let body: &[Stmt] = match scope {
                AnyNodeRef::ModModule(module) => &module.body,
                AnyNodeRef::StmtFunctionDef(function) => &function.body,
                _ => continue,
            };
            // A function cannot be called before the first statement after it that does more than define.
            let runs_after_definitions = is_in_function && matches!(scope, AnyNodeRef::ModModule(_));
            let has_run = |statement: &&Stmt| {
                statement.end() <= site.start() || (runs_after_definitions && only_defines(statement))
            };
            if let Some((text, _)) = self.imported(function, body.iter().take_while(has_run)) {
                return Some(Spelling { text, import: None });
            }
        }
        let (text, statement) = self.new_import(function)?;
        Some(Spelling { text, import: Some(self.insert_import(&statement)) })
    }

    /// Calls `function` once, as soon as the module has imported it.
    pub(super) fn call_after_imports(&self, function: &str, arguments: &str) -> Option<TextEdit> {
        let last_leading = self.leading().last();
        if let Some((text, import)) = self.imported(function, self.source.module.body.iter()) {
            let after = last_leading.filter(|last| last.end() > import.end()).unwrap_or(import);
            return Some(self.source.insert_after(after, 1, &format!("{text}({arguments})")));
        }
        let (text, import) = self.new_import(function)?;
        let code = format!("{import}{}{text}({arguments})", self.source.line_break().repeat(2));
        Some(self.insert_after_leading(&code))
    }

    /// The spelling that one of `statements` gives `function`, and that statement.
    fn imported(
        &self,
        function: &str,
        statements: impl Iterator<Item = &'a Stmt>,
    ) -> Option<(String, &'a Stmt)> {
        statements.filter(|statement| is_import(statement)).find_map(|statement| {
            let mut bound = self.bindings.iter().filter(|binding| binding.statement == statement.range());
            bound.find_map(|binding| {
                let rest = function.strip_prefix(&binding.target)?;
                let is_whole = rest.is_empty() || rest.starts_with('.');
                let is_usable = is_whole && self.can_mean(binding.name, &binding.target);
                is_usable.then(|| (format!("{}{rest}", binding.name), statement))
            })
        })
    }

    /// A spelling of `function` that clashes with nothing, and its import statement.
    fn new_import(&self, function: &str) -> Option<(String, String)> {
        let (module, member) = function.rsplit_once('.')?;
        if module != "lanekeeper" {
            let import = format!("from {module} import {member}");
            return self.can_mean(member, function).then(|| (member.to_owned(), import));
        }
        let alias = PACKAGE_ALIASES.into_iter().find(|alias| self.can_mean(alias, module))?;
        let import =
            if alias == module { format!("import {module}") } else { format!("import {module} as {alias}") };
        Some((format!("{alias}.{member}"), import))
    }

    /// The docstring and the imports that open the module.
    fn leading(&self) -> impl Iterator<Item = &'a Stmt> + use<'a> {
        let body = self.source.module.body.iter().enumerate();
        body.take_while(|(index, statement)| {
            is_import(statement) || (*index == 0 && is_docstring_stmt(statement))
        })
        .map(|(_, statement)| statement)
    }

    fn insert_import(&self, import: &str) -> TextEdit {
        let source = self.source;
        // An import sorter would put the package just above NumPy.
        let numpy =
            self.leading().find(|statement| source.text[statement.range()].starts_with("import numpy"));
        match numpy.map(Ranged::start) {
            Some(start) if import.starts_with("import ") && source.start_with_comments(start) == start => {
                TextEdit::insert(start, format!("{import}{}", source.line_break()))
            }
            _ => self.insert_after_leading(import),
        }
    }

    fn insert_after_leading(&self, code: &str) -> TextEdit {
        let source = self.source;
        if let Some(last) = self.leading().last() {
            return source.insert_after(last, usize::from(!is_import(last)), code);
        }
        let first = source.module.body.first().map_or(TextSize::default(), Ranged::start);
        TextEdit::insert(
            source.start_with_comments(first),
            format!("{code}{}", source.line_break().repeat(2)),
        )
    }
}

fn is_import(statement: &Stmt) -> bool {
    matches!(statement, Stmt::Import(_) | Stmt::ImportFrom(_))
}

fn only_defines(statement: &Stmt) -> bool {
    is_import(statement) || matches!(statement, Stmt::FunctionDef(_) | Stmt::ClassDef(_))
}
