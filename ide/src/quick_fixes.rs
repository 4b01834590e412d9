//! The fixes at the cursor, which may be at a diagnostic or at its origin.

use lanekeeper_analysis::{Database, Edit, File, Fix};
use lanekeeper_base::lines::LineIndex;
use lanekeeper_base::source::NeededChecksum;
use lanekeeper_syntax::TextRange;

use crate::diagnostics::{EditorDiagnostic, diagnostics};
use crate::languages::fixes;
use crate::renewals::renewals;

/// Trying a fix runs the checker, so a large selection gets those of its first diagnostics only.
const MAX_DIAGNOSTICS: usize = 8;

/// A change that the editor offers to make.
#[derive(Debug)]
pub struct Assist {
    pub title: String,
    /// The edits do not overlap, and may be in several files.
    pub edits: Vec<Edit>,
    pub preferred: bool,
    /// The diagnostics that the edits resolve.
    pub resolves: Vec<EditorDiagnostic>,
    /// The edits wait for these checksums, if there are any, since no data file is opened until the user asks.
    pub needs_checksums: Vec<NeededChecksum>,
}

/// The fixes for the diagnostics and the checksums at `selection`, with the preferred ones first.
pub fn quick_fixes(db: &Database, file: File, selection: TextRange) -> Vec<Assist> {
    let _span = tracing::debug_span!("quick_fixes").entered();
    let all = diagnostics(db, file);
    let near = diagnostics_near(&all, file.lines(db), selection);

    let mut assists: Vec<Assist> = Vec::new();
    let causes = near.iter().flat_map(|&shown| shown.underlying.iter().map(move |cause| (shown, cause)));
    for (shown, cause) in causes.take(MAX_DIAGNOSTICS) {
        for fix in fixes(db, cause) {
            match assists.iter_mut().find(|assist| assist.edits == fix.edits) {
                Some(same) => {
                    same.preferred |= fix.preferred;
                    if same.resolves.iter().all(|resolved| resolved.span != shown.span) {
                        same.resolves.push(shown.clone());
                    }
                }
                None => assists.push(Assist {
                    title: fix.title,
                    edits: fix.edits,
                    preferred: fix.preferred,
                    resolves: vec![shown.clone()],
                    needs_checksums: fix.needs_checksums,
                }),
            }
        }
    }
    for fix in renewals(db, file, whole_lines(file.lines(db), selection)) {
        let Fix { title, edits, preferred, needs_checksums } = fix;
        assists.push(Assist { title, edits, preferred, resolves: Vec::new(), needs_checksums });
    }
    assists.sort_by_key(|assist| !assist.preferred);
    tell_apart(db, file, &mut assists);
    assists
}

/// The diagnostics that touch `selection` or, if there are none, those on its lines.
fn diagnostics_near<'a>(
    all: &'a [EditorDiagnostic],
    lines: &LineIndex,
    selection: TextRange,
) -> Vec<&'a EditorDiagnostic> {
    let touching =
        |range: TextRange| all.iter().filter(move |shown| shown.span.range.intersect(range).is_some());
    let selected: Vec<_> = touching(selection).collect();
    if !selected.is_empty() {
        return selected;
    }
    let whole_lines = whole_lines(lines, selection);
    // A diagnostic at the very start of the next line touches that range, but is not on these lines.
    touching(whole_lines).filter(|shown| shown.span.range.start() < whole_lines.end()).collect()
}

fn whole_lines(lines: &LineIndex, selection: TextRange) -> TextRange {
    let line_at = |offset| lines.line_range(lines.line_column(offset).line);
    line_at(selection.start()).cover(line_at(selection.end()))
}

/// Adds the line to titles that would otherwise be the same.
fn tell_apart(db: &Database, file: File, assists: &mut [Assist]) {
    let titles: Vec<_> = assists.iter().map(|assist| assist.title.clone()).collect();
    for assist in assists {
        if titles.iter().filter(|&title| *title == assist.title).count() > 1
            && let Some(edit) = assist.edits.first()
        {
            assist.title += &format!(", on {}", edit.span.line_seen_from(db, file));
        }
    }
}

#[cfg(test)]
mod tests {
    use lanekeeper_analysis::apply_edits;

    use super::*;
    use crate::testing::{Fixture, in_main};

    /// Each assist's title, with the text that it leaves.
    fn offered(lines: &str) -> Vec<(String, String)> {
        let Fixture { db, file, cursor } = Fixture::new(&in_main(lines));
        let assists = quick_fixes(&db, file, TextRange::empty(cursor));
        assists.into_iter().map(|assist| (assist.title, apply_edits(&db, file, &assist.edits))).collect()
    }

    fn texts(lines: &str) -> Vec<String> {
        offered(lines).into_iter().map(|(_, text)| text).collect()
    }

    #[test]
    fn both_ends_offer_the_same_fixes_from_anywhere_on_their_lines() {
        let expected = [
            "s := sum(x, order: tree)\nreplay t := s * 2\nreturn s + t",
            "replay s := sum(x)\nreplay t := s * 2\nreturn s + t",
            "s := fsum(x)\nreplay t := s * 2\nreturn s + t",
            "s := sum(x)\napprox t := s * 2\nreturn s + t",
        ];
        for lines in [
            "s := sum(x)\nrep$0lay t := s * 2\nreturn s + t",
            "s := sum(x)\nreplay t := s * 2$0\nreturn s + t",
            "s := sum$0(x)\nreplay t := s * 2\nreturn s + t",
            "$0s := sum(x)\nreplay t := s * 2\nreturn s + t",
        ] {
            assert_eq!(texts(lines), expected.map(in_main), "{lines}");
        }
    }

    #[test]
    fn other_lines_offer_nothing() {
        assert_eq!(offered("s := sum(x)\nreplay t := s * 2\n$0return s + t"), []);
        assert_eq!(offered("s := sum(x)\n$0\nreplay t := s * 2\nreturn s + t"), []);
        assert_eq!(offered("replay $0s := sum(x)\nreturn s"), []);
    }

    #[test]
    fn an_origin_of_two_errors_offers_each_edit_once() {
        let offered = offered("s := $0sum(x)\nreplay a := s * 2\nreplay b := s * 3\nreturn s + a + b");
        let titles: Vec<_> = offered.iter().map(|(title, _)| title.as_str()).collect();
        insta::assert_snapshot!(titles.join("\n"));
    }

    #[test]
    fn a_slip_is_repaired() {
        assert_eq!(texts("return $0summ(x)"), [in_main("return sum(x)")]);
    }

    #[test]
    fn a_source_is_blessed_without_reading_it() {
        let lines = "d := source(count: 8)\n$0replay s := sum(d * x)\nreturn s";
        let expected =
            [format!("@bless {lines}"), format!("@bless(\0) {lines}"), lines.replace("replay", "approx")];
        assert_eq!(texts(lines), expected.map(|lines| in_main(&lines.replace("$0", ""))));
    }
}
