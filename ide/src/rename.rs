//! Renames a value, a function, a field or a package, unless that would change what the program means.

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
use crate::tree::{node_at, span_in};

/// The name that a rename at `offset` would change, or why there is none.
pub fn prepare_rename(db: &Database, file: File, offset: TextSize) -> Result<Span, String> {
    renameable(db, file, offset).map(|resolved| resolved.span)
}

fn renameable(db: &Database, file: File, offset: TextSize) -> Result<ResolvedName<'_>, String> {
    let resolved = name_at(db, file, offset).ok_or("There is no declared name here to rename.")?;
    let name = resolved.span.text(db);
    let declared_field = || {
        let function = function_at(db, file, resolved.span.range.start())?;
        field_named(db, owner(db, function, resolved.span)?, name)
    };
    match resolved.definition {
        Definition::Builtin => Err(format!("`{name}` is a builtin, so it cannot be renamed.")),
        Definition::PartOfBuiltin => {
            Err(format!("`{}` belongs to a builtin, so it cannot be renamed.", shorten(name)))
        }
        Definition::Field if declared_field().is_none() => {
            Err(format!("This value has no field `{}` to rename.", shorten(name)))
        }
        _ => Ok(resolved),
    }
}

/// `files` are all that may use the name, each once.
pub fn rename(
    db: &Database,
    files: &[File],
    file: File,
    offset: TextSize,
    name: &str,
) -> Result<Vec<Edit>, String> {
    let resolved = renameable(db, file, offset)?;
    if resolved.span.text(db) == name {
        return Ok(Vec::new());
    }
    check_spelling(name)?;
    let found = occurrences(db, files, &resolved);
    let renaming = Renaming { db, files, file, name };
    let obstacle = match resolved.definition {
        Definition::Local(function, index) => renaming.obstacle_to_local(function, index),
        Definition::Function(function) => renaming.obstacle_to_function(function),
        Definition::Package(package) => renaming.obstacle_to_package(package, resolved.span.text(db)),
        Definition::Field => renaming.obstacle_to_field(&found),
        Definition::Builtin | Definition::PartOfBuiltin => None,
    };
    match obstacle.or_else(|| renaming.unreadable_use(&resolved, &found)) {
        Some(reason) => Err(reason),
        None => Ok(found.into_iter().map(|found| Edit { span: found.span, text: name.to_owned() }).collect()),
    }
}

fn check_spelling(name: &str) -> Result<(), String> {
    match name {
        _ if is_name(name) => Ok(()),
        "exact" | "replay" | "approx" | "ungrounded" | "return" => {
            Err(format!("`{name}` is a reserved word, so it cannot be a name."))
        }
        _ => Err(format!(
            "`{}` is not a name. A name has ASCII letters, digits and `_`, and does not start with a digit.",
            shorten(name)
        )),
    }
}

struct Renaming<'a> {
    db: &'a Database,
    files: &'a [File],
    /// Where the user is.
    file: File,
    /// The new name.
    name: &'a str,
}

impl Renaming<'_> {
    fn line(&self, span: Span) -> String {
        span.line_seen_from(self.db, self.file)
    }

    fn obstacle_to_local(&self, function: Function, index: usize) -> Option<String> {
        let (map, name) = (source_map(self.db, function), shorten(self.name));
        let line = |range| self.line(span_in(self.db, function, range));
        let mut namesakes = map.locals.iter().enumerate().filter(|(_, local)| *local.name == *self.name);
        namesakes.find_map(|(other, namesake)| {
            // The names of one body go out of scope together.
            if namesake.scope.end() == map.locals[index].scope.end() {
                return Some(format!("`{name}` is already bound in this body, on {}.", line(namesake.range)));
            }
            let (outer, inner) = (index.min(other), &map.locals[index.max(other)]);
            let mut reads = map.references.iter().filter(|read| read.local as usize == outer);
            let captured = reads.find(|read| inner.scope.contains_range(read.range))?;
            Some(format!(
                "The `{}` on {} would then mean the `{name}` bound on {}, not the one on {}.",
                shorten(&map.locals[outer].name),
                line(captured.range),
                line(inner.range),
                line(map.locals[outer].range),
            ))
        })
    }

    fn obstacle_to_function(&self, function: Function) -> Option<String> {
        let (db, name, home) = (self.db, self.name, [function.key(self.db).file]);
        if CORE_NAMES.contains(&name) {
            return Some(format!("`{name}` is a core builtin, so no function can have that name."));
        }
        if let Some(other) = function_named(db, home[0], name.into()) {
            let line = self.line(declaration(db, Definition::Function(other))?);
            return Some(format!("There is already a function `{}`, on {line}.", shorten(name)));
        }
        if name == "main" && !signature(db, function).parameters.is_empty() {
            return Some("`main` takes no parameters, and this function has some.".to_owned());
        }
        let (file, call) =
            calls_near(db, &home, name).find(|(file, call)| builtin_name(db, *file, call) == Some(name))?;
        let line = self.line(Span { file, range: call.callee()?.1.text_range() });
        Some(format!("The function would hide the builtin `{name}`, which is called on {line}."))
    }

    fn obstacle_to_package(&self, package: File, old_name: &str) -> Option<String> {
        let imported = |file, name| imported_package(self.db, file, name);
        let mut importers = self.files.iter().filter(|&&file| imported(file, old_name) == Some(package));
        let importer = importers.find(|&&file| imported(file, self.name).is_some())?;
        Some(format!("{} already imports a package `{}`.", importer.name(self.db), shorten(self.name)))
    }

    fn obstacle_to_field(&self, found: &[Occurrence]) -> Option<String> {
        let namesake = found.iter().filter(|found| found.declares).find_map(|found| {
            let range = node_at(self.db, found.span)?.parent()?.text_range();
            field_named(self.db, Span { file: found.span.file, range }, self.name)
        })?;
        Some(format!("The record already has a field `{}`, on {}.", shorten(self.name), self.line(namesake)))
    }

    fn unreadable_use(&self, resolved: &ResolvedName, found: &[Occurrence]) -> Option<String> {
        let name = shorten(resolved.span.text(self.db));
        Some(match hidden_use(self.db, self.files, resolved, found)? {
            HiddenUse::SyntaxError(span) => {
                format!("A syntax error hides what `{name}` means on {}. Mend that first.", self.line(span))
            }
            HiddenUse::Unresolved(span) => {
                format!("An error hides what `{name}` means on {}. Mend that first.", self.line(span))
            }
            HiddenUse::Encoding(file) => format!(
                "{} may use `{name}`, but is not UTF-8 text. Save it as UTF-8 first.",
                file.path(self.db).display()
            ),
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
    fn renamed(text: &str, name: &str) -> Result<Vec<String>, String> {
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
        for (text, name, reason) in [
            (in_main("return x$0"), "2x", "`2x` is not a name"),
            (in_main("return x$0"), "", "is not a name"),
            (in_main("return x$0"), "exact", "reserved word"),
            (in_main("return s$0um(x)"), "y", "`sum` is a builtin"),
            (in_main("return sum(x, or$0der: tree)"), "y", "`order` belongs to a builtin"),
            (in_main("return sum(x, order: tr$0ee)"), "y", "`tree` belongs to a builtin"),
            (in_main("return 1$0"), "y", "no declared name"),
            (in_main("return {a: 1}.b$0"), "y", "no field `b`"),
            (in_main("y$0 := 1\nreturn y"), "x", "already bound in this body, on line 3"),
            (
                in_main(&step.replace("+ x", "+ x$0")),
                "t",
                "`x` on line 6 would then mean the `t` bound on line 5",
            ),
            (
                in_main(&step.replace("(c", "(c$0")),
                "x",
                "`x` on line 6 would then mean the `x` bound on line 5",
            ),
            (in_main("return {a$0: 1, b: 2}.a"), "b", "already has a field `b`, on line 4"),
            (in_main("y := 1 ? x\nreturn x$0"), "z", "syntax error hides what `x` means on line 4"),
            (functions.to_owned(), "g", "already a function `g`, on line 3"),
            (functions.to_owned(), "sum", "core builtin"),
            (functions.to_owned(), "main", "takes no parameters"),
            (functions.to_owned(), "mean", "hide the builtin `mean`, which is called on line 3"),
            (importing("a$0.make(1).low"), "b", "main.lane already imports a package `b`"),
        ] {
            let refusal = renamed(&text, name).expect_err(&text);
            assert!(refusal.contains(reason), "{text}: {refusal}");
        }
    }
}
