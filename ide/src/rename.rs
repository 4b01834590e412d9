//! Renames a value, a constant, a function, a field or a package, unless that would change what the program means.

use std::path::PathBuf;

use lanekeeper_analysis::catalogue::CORE_NAMES;
use lanekeeper_analysis::{
    Database, Edit, File, Function, Span, constant_named, field_identity, function_at, function_named,
    imported_package, signature, source_map,
};
use lanekeeper_base::spelling::shorten;
use lanekeeper_lattice::signature::Layout;
use lanekeeper_plan::entry::Local;
use lanekeeper_syntax::ast::{self, AstNode};
use lanekeeper_syntax::{SyntaxKind, TextSize, is_name};

use crate::cursor::code_before;
use crate::hidden_uses::{HiddenUse, hidden_use};
use crate::names::{Definition, ResolvedName, builtin_name, declaration, name_at, resolve};
use crate::records::{field_named, owner, related_records};
use crate::references::{Occurrence, calls_near, names_spelt, occurrences};
use crate::tables::Table;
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
    #[error("`{}` names a column of {}, so only a change to that file can rename it.", shorten(.name), shorten(.file))]
    TableField { name: String, file: String },
    #[error("A table is passed for this record on {line}, so the new name would read another column.")]
    FieldOfPassedTable { line: String },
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
    #[error("There is already a constant `{}`, on {line}.", shorten(.name))]
    DuplicateConstant { name: String, line: String },
    #[error("The new name would hide the `{}` that is read on {line}.", shorten(.name))]
    HidesName { name: String, line: String },
    #[error("The `{}` bound on {local_line} would hide the new name on {read_line}.", shorten(.name))]
    HiddenByLocal { name: String, local_line: String, read_line: String },
    #[error("The name follows `@` on {line}, where `bless` would start a binding.")]
    BlessAfterProduct { line: String },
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
    if let Some(table) = Table::of_field(db, resolved.span) {
        return Err(RenameError::TableField { name: name.to_owned(), file: table.file_name(db) });
    }
    let declared_field = || {
        let function = function_at(db, file, resolved.span.range.start())?;
        field_named(db, owner(db, function, resolved.span)?, name)
    };
    match resolved.definition {
        Definition::Builtin | Definition::Predefined(_) => Err(RenameError::Builtin(name.to_owned())),
        Definition::PartOfBuiltin => Err(RenameError::PartOfBuiltin(name.to_owned())),
        Definition::Field if declared_field().is_none() => Err(RenameError::UnknownField(name.to_owned())),
        Definition::Field
        | Definition::Local(..)
        | Definition::Function(_)
        | Definition::Constant(_)
        | Definition::Package(_) => Ok(resolved),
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
        Definition::Local(function, index) => {
            renaming.check_local(function, index)?;
            renaming.check_local_hides_no_constant(function, index)?;
        }
        Definition::Constant(constant) => {
            renaming.check_constant(constant)?;
            renaming.check_no_local_hides(&found, resolved.definition)?;
        }
        Definition::Function(function) => renaming.check_function(function)?,
        Definition::Package(package) => {
            renaming.check_package(package, old_name)?;
            renaming.check_no_local_hides(&found, resolved.definition)?;
        }
        Definition::Field => {
            renaming.check_field(&found)?;
            renaming.check_field_keeps_its_column(resolved.span)?;
        }
        Definition::Builtin | Definition::Predefined(_) | Definition::PartOfBuiltin => {}
    }
    renaming.check_no_use_is_hidden(&resolved, &found)?;
    renaming.check_no_product_becomes_a_blessing(&found)?;
    // The shorthand `{x}` names both a field and a value, and only one of them is renamed.
    let spelt_out = match resolved.definition {
        Definition::Field => format!("{new_name}: {old_name}"),
        _ => format!("{old_name}: {new_name}"),
    };
    let edit = |Occurrence { span, .. }| {
        let text = if is_shorthand(db, span) { &spelt_out } else { new_name };
        Edit { span, text: text.to_owned() }
    };
    Ok(found.into_iter().map(edit).collect())
}

fn name_ref_at(db: &Database, span: Span) -> Option<ast::NameRef> {
    ast::NameRef::cast(node_at(db, span)?)
}

fn is_shorthand(db: &Database, span: Span) -> bool {
    let Some(name) = name_ref_at(db, span) else { return false };
    let field = name.syntax().parent().and_then(ast::Field::cast);
    field.is_some_and(|field| field.shorthand() == Some(name))
}

/// Whether a local hides a definition that has its name. Only a record hides a package.
fn hides(local: &Local, definition: Definition) -> bool {
    match definition {
        Definition::Constant(_) | Definition::Predefined(_) => true,
        Definition::Package(_) => local.layout != Layout::Value,
        Definition::Local(..)
        | Definition::Function(_)
        | Definition::Field
        | Definition::Builtin
        | Definition::PartOfBuiltin => false,
    }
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

    /// Each read of the new name in `file`, with what it refers to now. This leaves out calls, which no value hides.
    fn reads_of_new_name(&self, file: File) -> Vec<(Span, Definition<'_>)> {
        let mut reads = Vec::new();
        for (file, token) in names_spelt(self.db, &[file], self.new_name) {
            if token.parent().is_some_and(|parent| parent.kind() == SyntaxKind::NameRef)
                && let Some(definition) = resolve(self.db, file, &token)
            {
                reads.push((span_of(file, &token), definition));
            }
        }
        reads
    }

    fn hiding_error(&self, read: Span) -> RenameError {
        RenameError::HidesName { name: self.new_name.to_owned(), line: self.line(read) }
    }

    fn check_local_hides_no_constant(&self, function: Function, index: usize) -> Result<(), RenameError> {
        let local = &source_map(self.db, function).locals[index];
        let scope = span_in(self.db, function, local.scope);
        for (read, definition) in self.reads_of_new_name(scope.file) {
            if scope.range.contains_range(read.range) && hides(local, definition) {
                return Err(self.hiding_error(read));
            }
        }
        Ok(())
    }

    /// Checks that no local has the new name where a constant or a package is read.
    fn check_no_local_hides(&self, found: &[Occurrence], renamed: Definition) -> Result<(), RenameError> {
        for &Occurrence { span, .. } in found {
            // The name after a dot, and the package of a call, are never those of a local.
            if name_ref_at(self.db, span).is_none() {
                continue;
            }
            let Some(function) = function_at(self.db, span.file, span.range.start()) else { continue };
            let offset = span.range.start() - function.range(self.db).start();
            let mut in_scope = source_map(self.db, function).in_scope(offset);
            if let Some(local) = in_scope.find(|local| *local.name == *self.new_name && hides(local, renamed))
            {
                return Err(RenameError::HiddenByLocal {
                    name: self.new_name.to_owned(),
                    local_line: self.line(span_in(self.db, function, local.range)),
                    read_line: self.line(span),
                });
            }
        }
        Ok(())
    }

    fn check_constant(&self, constant: Function) -> Result<(), RenameError> {
        let file = constant.key(self.db).file;
        self.check_not_declared(file)?;
        let reads = self.reads_of_new_name(file);
        match reads.iter().find(|(_, definition)| matches!(definition, Definition::Predefined(_))) {
            Some(&(read, _)) => Err(self.hiding_error(read)),
            None => Ok(()),
        }
    }

    /// The functions and the constants of a file have distinct names.
    fn check_not_declared(&self, file: File) -> Result<(), RenameError> {
        let name = self.new_name.to_owned();
        let line = |definition| declaration(self.db, definition).map(|span| self.line(span));
        if let Some(other) = function_named(self.db, file, self.new_name.into())
            && let Some(line) = line(Definition::Function(other))
        {
            return Err(RenameError::DuplicateFunction { name, line });
        }
        if let Some(other) = constant_named(self.db, file, self.new_name.into())
            && let Some(line) = line(Definition::Constant(other))
        {
            return Err(RenameError::DuplicateConstant { name, line });
        }
        Ok(())
    }

    fn check_no_product_becomes_a_blessing(&self, found: &[Occurrence]) -> Result<(), RenameError> {
        if self.new_name != "bless" {
            return Ok(());
        }
        for &Occurrence { span, .. } in found {
            let before = code_before(span.file.parse(self.db), span.range.start());
            if before.is_some_and(|token| token.kind() == SyntaxKind::MatMul) {
                return Err(RenameError::BlessAfterProduct { line: self.line(span) });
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
        self.check_not_declared(declaring_file)?;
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
            let Some(node) = node_at(self.db, field.span) else { continue };
            let mut around = node.ancestors().map(|node| (node.kind(), node.text_range()));
            let Some((_, range)) =
                around.find(|(kind, _)| matches!(kind, SyntaxKind::Record | SyntaxKind::Type))
            else {
                continue;
            };
            let record = Span { file: field.span.file, range };
            if let Some(namesake) = field_named(self.db, record, self.new_name) {
                return Err(RenameError::DuplicateField {
                    name: self.new_name.to_owned(),
                    line: self.line(namesake),
                });
            }
        }
        Ok(())
    }

    fn check_field_keeps_its_column(&self, field: Span) -> Result<(), RenameError> {
        let record =
            function_at(self.db, field.file, field.range.start()).and_then(|it| owner(self.db, it, field));
        let table = record.and_then(|record| related_records(self.db, self.files, record).passed_table);
        match table {
            Some(table) if field_identity(field.text(self.db)) != field_identity(self.new_name) => {
                Err(RenameError::FieldOfPassedTable { line: self.line(table) })
            }
            _ => Ok(()),
        }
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
        ("a.lane", "package a\nfunc make(n Float) Record[low Float] { return {low: n} }\nconst low := 1"),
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

    #[test]
    fn no_rename_makes_a_program_read_another_column() {
        let text = "package p\nfunc f(r Record[price Float]) Float { return r.price }\n\
                    func g(s Record[price Float]) Float { return s.price }\n\
                    func main() Float { t := table(file: \"a.csv\") return f(t) + t.price }";
        let at = |name: &str| text.replace(name, &name.replace('.', ".$0"));
        assert_eq!(
            renamed(&at("t.price"), "cost"),
            Err(RenameError::TableField { name: "price".into(), file: "a.csv".into() })
        );
        assert_eq!(
            renamed(&at("r.price"), "cost"),
            Err(RenameError::FieldOfPassedTable { line: "line 4".into() })
        );
        assert_eq!(renamed(&at("r.price"), "Price").unwrap(), [text.replacen("price", "Price", 2)]);
        let unrelated = text.replace("s Record[price", "s Record[cost").replace("s.price", "s.cost");
        assert_eq!(renamed(&at("s.price"), "cost").unwrap(), [unrelated]);
    }

    fn importing(value: &str) -> String {
        format!("{HEADER}func main() Float {{ return {value} }}")
    }

    #[test]
    fn a_label_renames_the_parameter_in_its_own_file() {
        let texts = renamed(&importing("a.make(n$0: 1).low"), "size").unwrap();
        assert_eq!(texts[0], importing("a.make(size: 1).low"));
        assert_eq!(
            texts[1],
            "package a\nfunc make(size Float) Record[low Float] { return {low: size} }\nconst low := 1"
        );
    }

    #[test]
    fn a_field_is_renamed_in_every_file_that_its_record_reaches() {
        let texts =
            renamed(&importing("b.take(a.make(1)) + a.make(2).low$0 + {low: 1}.low"), "least").unwrap();
        assert_eq!(texts[0], importing("b.take(a.make(1)) + a.make(2).least + {low: 1}.low"));
        assert_eq!(
            texts[1..],
            IMPORTS.map(|(_, text)| text.replace("low", "least").replace("const least", "const low"))
        );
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
    fn a_shorthand_field_is_spelt_out_when_either_of_its_meanings_is_renamed() {
        for (before, after) in [
            ("a$0 := 1\nreturn {a, x}.a", "b := 1\nreturn {a: b, x}.a"),
            ("a := 1\nreturn {a$0, x}.a", "b := 1\nreturn {a: b, x}.a"),
            ("a := 1\nreturn {a, x}.a$0", "a := 1\nreturn {b: a, x}.b"),
        ] {
            assert_eq!(renamed(&in_main(before), "b").unwrap(), [in_main(after)]);
        }
    }

    #[test]
    fn a_constant_and_its_package_are_renamed_in_importers() {
        let main = |read: &str| importing(&format!("{read} + {{low: 1}}.low"));
        let texts = renamed(&main("a.lo$0w"), "least").unwrap();
        assert_eq!(texts[0], main("a.least"));
        assert_eq!(texts[1], IMPORTS[0].1.replace("const low", "const least"));
        assert_eq!(renamed(&main("$0a.low"), "c").unwrap()[0], main("c.low"));
    }

    #[test]
    fn a_rename_never_changes_which_constant_is_read() {
        let text = "package p\nconst one := 1\nconst turn := 2 * pi\nfunc f(m Matrix) Matrix {\n\
                    near := one\nr := {near, m}\nreturn r.m @ near * turn\n}";
        let mut refusals = String::new();
        for (old, new) in [
            ("one", "turn"),
            ("one", "f"),
            ("one", "pi"),
            ("turn", "near"),
            ("f(", "one"),
            ("near", "turn"),
            ("near", "bless"),
            ("m @", "near"),
            ("pi", "tau"),
        ] {
            let refusal = renamed(&text.replacen(old, &format!("$0{old}"), 1), new).expect_err(new);
            refusals += &format!("{refusal}\n");
        }
        insta::assert_snapshot!(refusals);
        let record = format!("{HEADER}func main() Float {{ r$0 := {{low: 1}} return r.low + a.low }}");
        assert!(matches!(renamed(&record, "a"), Err(RenameError::HidesName { .. })));
        let package = record.replace("$0", "").replace("a.low", "$0a.low");
        assert!(matches!(renamed(&package, "r"), Err(RenameError::HiddenByLocal { .. })));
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
