//! Converts between byte offsets and the protocol's positions, and applies edits that are given in those positions.

use lanekeeper_base::lines::{ColumnRule, EditorPosition, LineIndex, PositionEncoding};
use lanekeeper_base::{TextRange, TextSize};
use tower_lsp::lsp_types::{Position, PositionEncodingKind, Range, TextDocumentContentChangeEvent};

const ENCODINGS: [PositionEncoding; 3] =
    [PositionEncoding::Utf8, PositionEncoding::Utf16, PositionEncoding::Utf32];

/// Picks the first known encoding that the client offers, since it lists them by preference.
pub(crate) fn negotiate_encoding(offered: &[PositionEncodingKind]) -> PositionEncoding {
    for kind in offered {
        if let Some(encoding) = ENCODINGS.into_iter().find(|&encoding| encoding_kind(encoding) == *kind) {
            return encoding;
        }
    }
    PositionEncoding::default()
}

/// The protocol's name for an encoding.
pub(crate) fn encoding_kind(encoding: PositionEncoding) -> PositionEncodingKind {
    match encoding {
        PositionEncoding::Utf8 => PositionEncodingKind::UTF8,
        PositionEncoding::Utf16 => PositionEncodingKind::UTF16,
        PositionEncoding::Utf32 => PositionEncodingKind::UTF32,
    }
}

/// A text's line index, read as the client counts.
pub(crate) struct Positions<'a> {
    lines: &'a LineIndex,
    rule: ColumnRule,
}

impl<'a> Positions<'a> {
    /// Editors drop a byte-order mark when they load a file, so it takes no column in a file that is not open.
    pub(crate) fn new(lines: &'a LineIndex, is_open: bool, encoding: PositionEncoding) -> Self {
        Self { lines, rule: ColumnRule { encoding, counts_byte_order_mark: is_open } }
    }

    /// Clamps a position that is past the end of its line or of the text, or inside a character.
    pub(crate) fn offset(&self, position: Position) -> TextSize {
        self.lines.offset(EditorPosition { line: position.line, column: position.character }, self.rule)
    }

    /// Accepts the two ends in either order.
    pub(crate) fn text_range(&self, range: Range) -> TextRange {
        let start = self.offset(range.start);
        let end = self.offset(range.end);
        TextRange::new(start.min(end), start.max(end))
    }

    fn position(&self, offset: TextSize) -> Position {
        let EditorPosition { line, column } = self.lines.editor_position(offset, self.rule);
        Position::new(line, column)
    }

    pub(crate) fn range(&self, range: TextRange) -> Range {
        Range::new(self.position(range.start()), self.position(range.end()))
    }
}

/// Applies the changes of one notification, each to the text that the one before it left. `index` is that of `text`,
/// if the caller has one.
pub(crate) fn apply(
    text: &mut String,
    index: Option<&LineIndex>,
    changes: Vec<TextDocumentContentChangeEvent>,
    encoding: PositionEncoding,
) {
    // An index still holds for the lines above an edit. Editors list a many-cursor edit from the bottom up, so one
    // index serves all of its changes.
    let mut first_stale_line = if index.is_some() { u32::MAX } else { 0 };
    let mut newer_index = None;
    for change in changes {
        let Some(range) = change.range else {
            *text = change.text;
            first_stale_line = 0;
            continue;
        };
        if range.start.line.max(range.end.line) >= first_stale_line {
            newer_index = Some(LineIndex::new(text));
        }
        let lines = newer_index.as_ref().or(index).expect("without an index, every line is stale");
        let replaced = Positions::new(lines, true, encoding).text_range(range);
        text.replace_range(std::ops::Range::<usize>::from(replaced), &change.text);
        first_stale_line = range.start.line.min(range.end.line).min(lines.line_count() - 1);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn width(character: char, encoding: PositionEncoding) -> u32 {
        match encoding {
            PositionEncoding::Utf8 => character.len_utf8() as u32,
            PositionEncoding::Utf16 => character.len_utf16() as u32,
            PositionEncoding::Utf32 => 1,
        }
    }

    /// The reference for lookups: it walks to the last place between characters that is not past `wanted`.
    fn walk_to(text: &str, wanted: Position, encoding: PositionEncoding) -> (usize, Position) {
        let mut at = Position::default();
        for (offset, character) in text.char_indices() {
            let next = match character {
                '\n' if text[..offset].ends_with('\r') => at,
                '\n' | '\r' => Position::new(at.line + 1, 0),
                _ => Position::new(at.line, at.character + width(character, encoding)),
            };
            if next > wanted {
                return (offset, at);
            }
            at = next;
        }
        (text.len(), at)
    }

    fn position() -> impl Strategy<Value = Position> {
        (0..6u32, prop_oneof![4 => 0..9u32, 1 => Just(u32::MAX)])
            .prop_map(|(line, at)| Position::new(line, at))
    }

    fn encoding() -> impl Strategy<Value = PositionEncoding> {
        proptest::sample::select(&ENCODINGS[..])
    }

    const TEXT: &str = "[ab\r\né漢😀\u{feff}]{0,16}";

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 4000,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn lookups_agree_with_a_walk(text in TEXT, wanted in position(), encoding in encoding()) {
            let lines = LineIndex::new(&text);
            let positions = Positions::new(&lines, true, encoding);
            let (offset, clamped) = walk_to(&text, wanted, encoding);
            prop_assert_eq!(usize::from(positions.offset(wanted)), offset);
            prop_assert_eq!(positions.position(TextSize::new(offset as u32)), clamped);
        }

        #[test]
        fn changes_apply_one_after_another(
            mut text in TEXT,
            edits in prop::collection::vec((prop::option::weighted(0.9, (position(), position())), TEXT), 0..5),
            encoding in encoding(),
        ) {
            let mut expected = text.clone();
            for (range, new) in &edits {
                let ends = range.map(|(a, b)| [a.min(b), a.max(b)].map(|at| walk_to(&expected, at, encoding).0));
                let [start, end] = ends.unwrap_or([0, expected.len()]);
                expected.replace_range(start..end, new);
            }
            let changes = edits.into_iter().map(|(range, text)| TextDocumentContentChangeEvent {
                range: range.map(|(start, end)| Range::new(start, end)),
                range_length: None,
                text,
            });
            let changes: Vec<_> = changes.collect();
            let mut indexed = text.clone();
            apply(&mut indexed, Some(&LineIndex::new(&text)), changes.clone(), encoding);
            apply(&mut text, None, changes, encoding);
            prop_assert_eq!(&indexed, &text);
            prop_assert_eq!(text, expected);
        }
    }
}
