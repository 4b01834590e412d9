//! Renames a value, a function, a field or a package, unless that would change what the program means.

use std::path::PathBuf;

use lanekeeper_analysis::catalogue::CORE_NAMES;
use lanekeeper_analysis::{
    Database, Edit, File, Function, Span, function_at, function_named, imported_package, signature,
    source_map,
};
use lanekeeper_base::spelling::shorten;
use lanekeeper_syntax::{TextSize, is_name};

use crate::hidden_uses::{HiddenUse, hidden_use};
use crate::names::{Definition, ResolvedName, builtin_name, declaration, name_at};
use crate::records::{field_named, owner};
use crate::references::{Occurrence, calls_near, occurrences};
use crate::tree::{node_at, span_in, span_of};

/// Why a rename is refused. A field that ends in `line` holds words such as "line 3 of lib.lane".
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum RenameError {
    #[error("There is no declared name here to rename.")]
    NoName,
    #[error("`{0}` is a builtin, so it cannot be renamed.")]
    Builtin(String),
    #[error("`{}` belongs to a builtin, so it cannot be renamed.", shorten(.0))]
    PartOfBuiltin(String),
    #[error("This value has no field `{}` to rename.", shorten(.0))]
    UnknownField(String),
    #[error("`{0}` is a reserved word, so it cannot be a name.")]
    ReservedWord(String),
    #[error(
        "`{}` is not a name. A name has ASCII letters, digits and `_`, and does not start with a digit.",
        shorten(.0)
    )]
    InvalidName(String),
    #[error("`{}` is already bound in this body, on {line}.", shorten(.name))]
    AlreadyBound { name: String, line: String },
    #[error(
        "The `{}` on {read_line} would then mean the `{}` bound on {inner_line}, not the one on {outer_line}.",
        shorten(.read_name),
        shorten(.new_name)
    )]
    Captured {
        read_name: String,
        new_name: String,
        read_line: String,
        inner_line: String,
        outer_line: String,
    },
    #[error("`{0}` is a core builtin, so no function can have that name.")]
    CoreBuiltin(String),
    #[error("There is already a function `{}`, on {line}.", shorten(.name))]
    DuplicateFunction { name: String, line: String },
    #[error("`main` takes no parameters, and this function has some.")]
    MainWithParameters,
    #[error("The function would hide the builtin `{name}`, which is called on {line}.")]
    HidesBuiltin { name: String, line: String },
    #[error("{importer} already imports a package `{}`.", shorten(.name))]
    DuplicatePackage { importer: String, name: String },
    #[error("The record already has a field `{}`, on {line}.", shorten(.name))]
    DuplicateField { name: String, line: String },
    #[error("A syntax error hides what `{}` means on {line}. Mend that first.", shorten(.name))]
    HiddenBySyntaxError { name: String, line: String },
    #[error("An error hides what `{}` means on {line}. Mend that first.", shorten(.name))]
    HiddenByError { name: String, line: String },
    #[error("{} may use `{}`, but is not UTF-8 text. Save it as UTF-8 first.", .path.display(), shorten(.name))]
    HiddenByEncoding { name: String, path: PathBuf },
}

/// The name that a rename at `offset` would change.
pub fn prepare_rename(db: &Database, file: File, offset: TextSize) -> Result<Span, RenameError> {
    renameable(db, file, offset).map(|resolved| resolved.span)
}

fn renameable(db: &Database, file: File, offset: TextSize) -> Result<ResolvedName<'_>, RenameError> {
    let resolved = name_at(db, file, offset).ok_or(RenameError::NoName)?;
    let name = resolved.span.text(db);
    let declared_field = || {
        let function = function_at(db, file, resolved.span.range.start())?;
        field_named(db, owner(db, function, resolved.span)?, name)
    };
    match resolved.definition {
        Definition::Builtin => Err(RenameError::Builtin(name.to_owned())),
        Definition::PartOfBuiltin => Err(RenameError::PartOfBuiltin(name.to_owned())),
        Definition::Field if declared_field().is_none() => Err(RenameError::UnknownField(name.to_owned())),
        Definition::Field | Definition::Local(..) | Definition::Function(_) | Definition::Package(_) => {
            Ok(resolved)
        }
    }
}

/// The edits that give the name at `offset` a new spelling. `files` lists each file that may use the name once.
pub fn rename(
    db: &Database,
    files: &[File],
    file: File,
    offset: TextSize,
    new_name: &str,
) -> Result<Vec<Edit>, RenameError> {
    let _span = tracing::debug_span!("rename").entered();
    let resolved = renameable(db, file, offset)?;
    let old_name = resolved.span.text(db);
    if old_name == new_name {
        return Ok(Vec::new());
    }
    check_spelling(new_name)?;
    let found = occurrences(db, files, &resolved);
    let renaming = Renaming { db, files, file, new_name };
    match resolved.definition {
        Definition::Local(function, index) => renaming.check_local(function, index)?,
        Definition::Function(function) => renaming.check_function(function)?,
        Definition::Package(package) => renaming.check_package(package, old_name)?,
        Definition::Field => renaming.check_field(&found)?,
        Definition::Builtin | Definition::PartOfBuiltin => {}
    }
    renaming.check_no_use_is_hidden(&resolved, &found)?;
    Ok(found.into_iter().map(|found| Edit { span: found.span, text: new_name.to_owned() }).collect())
}

fn check_spelling(name: &str) -> Result<(), RenameError> {
    if is_name(name) {
        Ok(())
    } else if matches!(name, "exact" | "replay" | "approx" | "ungrounded" | "return") {
        Err(RenameError::ReservedWord(name.to_owned()))
    } else {
        Err(RenameError::InvalidName(name.to_owned()))
    }
}

/// Checks that the new name leaves the meaning of the program as it is.
struct Renaming<'a> {
    db: &'a Database,
    files: &'a [File],
    /// The file that the user is in. Lines of other files are given with their file's name.
    file: File,
    new_name: &'a str,
}

impl Renaming<'_> {
    fn line(&self, span: Span) -> String {
        span.line_seen_from(self.db, self.file)
    }

    fn check_local(&self, function: Function, index: usize) -> Result<(), RenameError> {
        let map = source_map(self.db, function);
        let line = |range| self.line(span_in(self.db, function, range));
        for (other, namesake) in map.locals.iter().enumerate() {
            if *namesake.name != *self.new_name {
                continue;
            }
            // The names of one body go out of scope together.
            if namesake.scope.end() == map.locals[index].scope.end() {
                return Err(RenameError::AlreadyBound {
                    name: self.new_name.to_owned(),
                    line: line(namesake.range),
                });
            }
            // Locals are listed as they are declared, so the later of the two would hide the earlier.
            let outer_index = index.min(other);
            let outer = &map.locals[outer_index];
            let inner = &map.locals[index.max(other)];
            let mut outer_reads = map.references.iter().filter(|read| read.local as usize == outer_index);
            if let Some(captured) = outer_reads.find(|read| inner.scope.contains_range(read.range)) {
                return Err(RenameError::Captured {
                    read_name: outer.name.to_string(),
                    new_name: self.new_name.to_owned(),
                    read_line: line(captured.range),
                    inner_line: line(inner.range),
                    outer_line: line(outer.range),
                });
            }
        }
        Ok(())
    }

    fn check_function(&self, function: Function) -> Result<(), RenameError> {
        let db = self.db;
        let name = self.new_name;
        let declaring_file = function.key(db).file;
        if CORE_NAMES.contains(&name) {
            return Err(RenameError::CoreBuiltin(name.to_owned()));
        }
        if let Some(other) = function_named(db, declaring_file, name.into())
            && let Some(span) = declaration(db, Definition::Function(other))
        {
            return Err(RenameError::DuplicateFunction { name: name.to_owned(), line: self.line(span) });
        }
        if name == "main" && !signature(db, function).parameters.is_empty() {
            return Err(RenameError::MainWithParameters);
        }
        for (file, call) in calls_near(db, &[declaring_file], name) {
            if builtin_name(db, file, &call) == Some(name)
                && let Some((_, callee)) = call.callee()
            {
                let line = self.line(span_of(file, &callee));
                return Err(RenameError::HidesBuiltin { name: name.to_owned(), line });
            }
        }
        Ok(())
    }

    fn check_package(&self, package: File, old_name: &str) -> Result<(), RenameError> {
        for &file in self.files {
            let imports_package = imported_package(self.db, file, old_name) == Some(package);
            if imports_package && imported_package(self.db, file, self.new_name).is_some() {
                return Err(RenameError::DuplicatePackage {
                    importer: file.name(self.db),
                    name: self.new_name.to_owned(),
                });
            }
        }
        Ok(())
    }

    fn check_field(&self, found: &[Occurrence]) -> Result<(), RenameError> {
        for field in found.iter().filter(|found| found.declares) {
            let Some(record) = node_at(self.db, field.span).and_then(|node| node.parent()) else { continue };
            let record = Span { file: field.span.file, range: record.text_range() };
            if let Some(namesake) = field_named(self.db, record, self.new_name) {
                return Err(RenameError::DuplicateField {
                    name: self.new_name.to_owned(),
                    line: self.line(namesake),
                });
            }
        }
        Ok(())
    }

    fn check_no_use_is_hidden(
        &self,
        resolved: &ResolvedName,
        found: &[Occurrence],
    ) -> Result<(), RenameError> {
        let Some(hidden) = hidden_use(self.db, self.files, resolved, found) else { return Ok(()) };
        let name = resolved.span.text(self.db).to_owned();
        Err(match hidden {
            HiddenUse::SyntaxError(span) => RenameError::HiddenBySyntaxError { name, line: self.line(span) },
            HiddenUse::Unresolved(span) => RenameError::HiddenByError { name, line: self.line(span) },
            HiddenUse::Encoding(file) => {
                RenameError::HiddenByEncoding { name, path: file.path(self.db).clone() }
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use lanekeeper_analysis::{apply_edits, with_imports};

    use super::*;
    use crate::testing::{Fixture, in_main};

    const IMPORTS: [(&str, &str); 2] = [
        ("a.lane", "package a\nfunc make(n Float) Record[low Float] { return {low: n} }"),
        ("b.lane", "package b\nfunc take(r Record[low Float]) Float { return r.low }"),
    ];
    const HEADER: &str = "package p\nimport \"a.lane\"\nimport \"b.lane\"\n";

    /// The texts of the file and its imports afterwards.
    fn renamed(text: &str, name: &str) -> Result<Vec<String>, RenameError> {
        let imports = if text.starts_with(HEADER) { &IMPORTS[..] } else { &[] };
        let Fixture { db, file, cursor } = Fixture::importing(text, imports);
        let files = with_imports(&db, file);
        let edits = rename(&db, &files, file, cursor, name)?;
        Ok(files.iter().map(|&file| apply_edits(&db, file, &edits)).collect())
    }

    fn importing(value: &str) -> String {
        format!("{HEADER}func main() Float {{ return {value} }}")
    }

    #[test]
    fn a_label_renames_the_parameter_in_its_own_file() {
        let texts = renamed(&importing("a.make(n$0: 1).low"), "size").unwrap();
        assert_eq!(texts[0], importing("a.make(size: 1).low"));
        assert_eq!(texts[1], "package a\nfunc make(size Float) Record[low Float] { return {low: size} }");
    }

    #[test]
    fn a_field_is_renamed_in_every_file_that_its_record_reaches() {
        let texts =
            renamed(&importing("b.take(a.make(1)) + a.make(2).low$0 + {low: 1}.low"), "least").unwrap();
        assert_eq!(texts[0], importing("b.take(a.make(1)) + a.make(2).least + {low: 1}.low"));
        assert_eq!(texts[1..], IMPORTS.map(|(_, text)| text.replace("low", "least")));
    }

    #[test]
    fn a_package_is_renamed_at_its_calls_but_keeps_its_file() {
        let texts = renamed(&importing("b.take($0a.make(1))"), "maker").unwrap();
        assert_eq!(texts[0], importing("b.take(maker.make(1))"));
        assert!(texts[1].starts_with("package maker\n"));
    }

    #[test]
    fn hiding_is_allowed_where_nothing_is_captured() {
        let step = |carry: &str| {
            in_main(&format!("return iterate(times: 2, from: x, with: ({carry}, t) => {carry})"))
        };
        assert_eq!(renamed(&step("c$0").replacen("=> c$0", "=> c", 1), "x").unwrap(), [step("x")]);
        let function = |name: &str| format!("package p\nfunc {name}() Float {{ return 1 }}");
        assert_eq!(renamed(&function("f$0"), "mean").unwrap(), [function("mean")]);
    }

    #[test]
    fn a_refusal_says_why() {
        let functions = "package p\nfunc f$0(x Float) Float { return x }\nfunc g() Float { return mean(1) }";
        let step = "return iterate(times: 2, from: 0, with:\n(c, t) =>\nc + x)";
        let mut refusals = String::new();
        for (text, name) in [
            (in_main("return x$0"), "2x"),
            (in_main("return x$0"), ""),
            (in_main("return x$0"), "exact"),
            (in_main("return s$0um(x)"), "y"),
            (in_main("return sum(x, or$0der: tree)"), "y"),
            (in_main("return sum(x, order: tr$0ee)"), "y"),
            (in_main("return 1$0"), "y"),
            (in_main("return {a: 1}.b$0"), "y"),
            (in_main("y$0 := 1\nreturn y"), "x"),
            (in_main(&step.replace("+ x", "+ x$0")), "t"),
            (in_main(&step.replace("(c", "(c$0")), "x"),
            (in_main("return {a$0: 1, b: 2}.a"), "b"),
            (in_main("y := 1 ? x\nreturn x$0"), "z"),
            (functions.to_owned(), "g"),
            (functions.to_owned(), "sum"),
            (functions.to_owned(), "main"),
            (functions.to_owned(), "mean"),
            (importing("a$0.make(1).low"), "b"),
        ] {
            let refusal = renamed(&text, name).expect_err(&text);
            refusals += &format!("to `{name}`: {refusal}\n");
        }
        insta::assert_snapshot!(refusals);
    }
}
