//! `lane fix` on one buffer.

use std::sync::Mutex;

use lanekeeper_analysis::{Database, Edit, File, Span, Verdict, apply_edits};
use lanekeeper_syntax::{TextRange, TextSize};
use rustc_hash::FxHashMap;

use crate::languages::{MAX_PYTHON_FIX_ROUNDS, check, preferred_edits};
use crate::loader::with_dependencies;
use crate::quick_fixes::Assist;

/// Returns `None` if there is nothing to fix, and for a malformed file, whose graph may not be the one that was
/// meant.
pub fn fix_all(db: &Database, file: File) -> Option<Assist> {
    let _span = tracing::debug_span!("fix_all").entered();
    let round = |db: &Database, file: File| preferred_edits(db, file, |edited| edited == file);
    if check(db, file).verdict == Verdict::Malformed {
        return None;
    }
    let mut edits = round(db, file);
    if edits.is_empty() {
        return None;
    }

    // A round can uncover more to fix. A snapshot cannot be written to, so the rest run on a copy.
    let (mut scratch, copy) = copy_with_imports(db, file);
    let mut text = apply_edits(db, file, &edits);
    let rounds = if file.is_python(db) { MAX_PYTHON_FIX_ROUNDS } else { usize::MAX };
    for _ in 1..rounds {
        scratch.set_contents(copy, Ok(text.into_bytes()));
        let more = round(&scratch, copy);
        if more.is_empty() {
            break;
        }
        text = apply_edits(&scratch, copy, &more);
        edits = vec![difference(db, file, &text)];
    }
    Some(Assist {
        title: "Apply every preferred fix".to_owned(),
        edits,
        preferred: false,
        resolves: Vec::new(),
        needs_checksums: Vec::new(),
    })
}

/// A new database that holds the file and its imports, and the file's copy in it.
fn copy_with_imports(db: &Database, file: File) -> (Database, File) {
    // An edit waits for this snapshot, so each query on the copy first asks whether one is waiting.
    let original = Mutex::new(db.clone());
    let mut scratch = Database::observed(move |_| {
        if let Ok(original) = original.lock() {
            salsa::Database::unwind_if_revision_cancelled(&*original);
        }
    });
    let files = with_dependencies(db, [file]);
    let copies: FxHashMap<_, _> = files.iter().map(|&file| (file, scratch.add_file(file.path(db)))).collect();
    for file in files {
        scratch.assign_language(copies[&file], *file.language(db));
        scratch.set_contents(copies[&file], Ok(file.text(db).into()));
        let imports = file.imports(db).iter().map(|import| import.map(|import| copies[&import]));
        scratch.link_imports(copies[&file], imports.collect());
        let modules = file.modules(db).iter().map(|(name, module)| (name.clone(), copies[module]));
        scratch.link_modules(copies[&file], modules.collect());
        scratch.link_seeders(copies[&file], file.seeders(db).iter().map(|seeder| copies[seeder]).collect());
    }
    (scratch, copies[&file])
}

/// One edit that turns the file into `new`, from the first character that differs to the last.
fn difference(db: &Database, file: File, new: &str) -> Edit {
    fn common_prefix_bytes(one: impl Iterator<Item = char>, other: impl Iterator<Item = char>) -> usize {
        one.zip(other).take_while(|(one, other)| one == other).map(|(same, _)| same.len_utf8()).sum()
    }
    let old = file.text(db);
    let start = common_prefix_bytes(old.chars(), new.chars());
    let kept_end = common_prefix_bytes(old[start..].chars().rev(), new[start..].chars().rev());
    let range = TextRange::new(TextSize::new(start as u32), TextSize::new((old.len() - kept_end) as u32));
    Edit { span: Span { file, range }, text: new[start..new.len() - kept_end].to_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Fixture, in_main};

    fn fixed(Fixture { db, file, .. }: Fixture) -> Option<String> {
        fix_all(&db, file).map(|action| apply_edits(&db, file, &action.edits))
    }

    #[test]
    fn rounds_go_on_until_nothing_is_left() {
        // The violation takes one round, and the unstable comparison another.
        let before = "s := sum(x) // é\nreplay t := s * 2\nreturn s + t + (sum(x * 3) > 0)";
        let after =
            "s := sum(x, order: tree) // é\nreplay t := s * 2\nreturn s + t + (sum(x * 3, order: tree) > 0)";
        assert_eq!(fixed(Fixture::new(&in_main(before))), Some(in_main(after)));
    }

    #[test]
    fn nothing_is_blessed_weakened_or_guessed() {
        for lines in [
            "return sum(x)",
            "replay s := sum(source(count: 8) * x)\nreturn s",
            "s := sum(x)\nreplay t := s * 2\nreturn s + t + missing",
        ] {
            assert_eq!(fixed(Fixture::new(&in_main(lines))), None, "{lines}");
        }
    }

    #[test]
    fn imports_are_left_alone() {
        let lib = "package lib\nfunc total(x Column[Float]) Float { return sum(x) }";
        let main = "package m\nimport \"lib.lane\"\nfunc main() Float {\n\
                    s := lib.total([1, 2]) + sum([3, 4])\nreplay t := s * 2\nreturn s + t }";
        let Fixture { db, file, .. } = Fixture::importing(main, &[("lib.lane", lib)]);
        let edits = fix_all(&db, file).unwrap().edits;
        assert!(edits.iter().all(|edit| edit.span.file == file));
        assert_eq!(apply_edits(&db, file, &edits), main.replace("4])", "4], order: tree)"));
    }
}
