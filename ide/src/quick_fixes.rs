//! The fixes at the cursor, which may be at a diagnostic or at its origin.

use lanekeeper_analysis::{Database, Edit, File, fixes};
use lanekeeper_base::source::Data;
use lanekeeper_syntax::TextRange;

use crate::diagnostics::{EditorDiagnostic, diagnostics};

/// Trying a fix runs the checker, so a large selection gets those of its first diagnostics only.
const MAX_DIAGNOSTICS: usize = 8;

#[derive(Debug)]
pub struct Assist {
    pub title: String,
    /// They do not overlap, and may be in several files.
    pub edits: Vec<Edit>,
    pub preferred: bool,
    pub resolves: Vec<EditorDiagnostic>,
    /// If set, the edits wait for this data's checksum, and no data file is opened until the user asks.
    pub needs_checksum: Option<Data>,
}

/// Best first. With no mark under `selection`, those on its lines count.
pub fn quick_fixes(db: &Database, file: File, selection: TextRange) -> Vec<Assist> {
    let marks = diagnostics(db, file);
    let touching =
        |range: TextRange| marks.iter().filter(move |mark| mark.span.range.intersect(range).is_some());
    let lines = file.parse(db).lines();
    let line_at = |offset| lines.line_range(lines.line_column(offset).line);
    let whole_lines = line_at(selection.start()).cover(line_at(selection.end()));
    let mut near: Vec<_> = touching(selection).collect();
    if near.is_empty() {
        near.extend(touching(whole_lines).filter(|mark| mark.span.range.start() < whole_lines.end()));
    }

    let mut actions: Vec<Assist> = Vec::new();
    let diagnostics =
        near.iter().flat_map(|&mark| mark.causes.iter().map(move |diagnostic| (mark, diagnostic)));
    for (mark, diagnostic) in diagnostics.take(MAX_DIAGNOSTICS) {
        for fix in fixes(db, diagnostic) {
            match actions.iter_mut().find(|action| action.edits == fix.edits) {
                Some(same) => {
                    same.preferred |= fix.preferred;
                    if same.resolves.iter().all(|mended| mended.span != mark.span) {
                        same.resolves.push(mark.clone());
                    }
                }
                None => actions.push(Assist {
                    title: fix.title,
                    edits: fix.edits,
                    preferred: fix.preferred,
                    resolves: vec![mark.clone()],
                    needs_checksum: fix.needs_checksum,
                }),
            }
        }
    }
    actions.sort_by_key(|action| !action.preferred);
    tell_apart(db, file, &mut actions);
    actions
}

/// Adds the line to titles that would otherwise be the same.
fn tell_apart(db: &Database, file: File, actions: &mut [Assist]) {
    let titles: Vec<_> = actions.iter().map(|action| action.title.clone()).collect();
    for action in actions {
        if titles.iter().filter(|&title| *title == action.title).count() > 1
            && let Some(edit) = action.edits.first()
        {
            action.title += &format!(", on {}", edit.span.line_seen_from(db, file));
        }
    }
}

#[cfg(test)]
mod tests {
    use lanekeeper_analysis::apply_edits;

    use super::*;
    use crate::testing::{Fixture, in_main};

    /// Each action's title, with the text that it leaves.
    fn offered(lines: &str) -> Vec<(String, String)> {
        let Fixture { db, file, cursor } = Fixture::new(&in_main(lines));
        let actions = quick_fixes(&db, file, TextRange::empty(cursor));
        actions.into_iter().map(|action| (action.title, apply_edits(&db, file, &action.edits))).collect()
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
        assert_eq!(titles.iter().filter(|title| title.contains("order: tree")).count(), 1);
        assert!(titles.ends_with(&[
            "Weaken the demand to `approx`, on line 5",
            "Weaken the demand to `approx`, on line 6"
        ]));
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
