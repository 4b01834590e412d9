//! Between byte offsets and the protocol's positions, and edits given in those positions.

use lanekeeper_syntax::{TextRange, TextSize};
use tower_lsp::lsp_types::{Position, PositionEncodingKind, Range, TextDocumentContentChangeEvent};

const BYTE_ORDER_MARK: char = '\u{feff}';

/// What a position's `character` counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Encoding {
    Utf8,
    #[default]
    Utf16,
    Utf32,
}

impl Encoding {
    const ALL: [Self; 3] = [Self::Utf8, Self::Utf16, Self::Utf32];

    /// The first that the client offers, since it lists them by preference.
    pub(crate) fn negotiate(offered: &[PositionEncodingKind]) -> Self {
        let known = |kind: &PositionEncodingKind| Self::ALL.into_iter().find(|known| known.kind() == *kind);
        offered.iter().find_map(known).unwrap_or_default()
    }

    pub(crate) fn kind(self) -> PositionEncodingKind {
        match self {
            Self::Utf8 => PositionEncodingKind::UTF8,
            Self::Utf16 => PositionEncodingKind::UTF16,
            Self::Utf32 => PositionEncodingKind::UTF32,
        }
    }

    fn width(self, character: char) -> usize {
        match self {
            Self::Utf8 => character.len_utf8(),
            Self::Utf16 => character.len_utf16(),
            Self::Utf32 => 1,
        }
    }
}

/// A character of several bytes. A *unit* is what the encoding counts, here from the start of the text.
struct Wide {
    start: usize,
    end: usize,
    end_unit: usize,
}

/// The positions of one text. Each lookup is a binary search, however long the line.
pub(crate) struct Positions {
    /// The bytes of each line, without its line end. There is at least one.
    lines: Vec<std::ops::Range<usize>>,
    wide: Vec<Wide>,
}

impl Positions {
    fn new(text: &str, encoding: Encoding) -> Self {
        let bytes = text.as_bytes();
        let mut lines = Vec::new();
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', bytes) {
            // Otherwise this is the LF of a CRLF.
            if end >= start {
                lines.push(start..end);
                start = end + if bytes[end..].starts_with(b"\r\n") { 2 } else { 1 };
            }
        }
        lines.push(start..text.len());

        let mut wide = Vec::new();
        let mut surplus = 0;
        for line in lines.iter().filter(|&line| !bytes[line.clone()].is_ascii()) {
            for (at, character) in text[line.clone()].char_indices().filter(|(_, found)| !found.is_ascii()) {
                let start = line.start + at;
                let end = start + character.len_utf8();
                surplus += character.len_utf8() - encoding.width(character);
                wide.push(Wide { start, end, end_unit: end - surplus });
            }
        }
        Self { lines, wide }
    }

    /// Editors drop a byte-order mark when they load a file, so it takes no column in a file that is not open.
    pub(crate) fn of_file(text: &str, is_open: bool, encoding: Encoding) -> Self {
        let mut positions = Self::new(text, encoding);
        if !is_open && text.starts_with(BYTE_ORDER_MARK) {
            positions.lines[0].start = BYTE_ORDER_MARK.len_utf8();
        }
        positions
    }

    fn unit(&self, offset: usize) -> usize {
        let before = self.wide.partition_point(|wide| wide.end <= offset);
        self.wide[..before].last().map_or(offset, |wide| wide.end_unit + (offset - wide.end))
    }

    /// Clamps a position past the end of its line or of the text, or inside a character.
    fn byte(&self, position: Position) -> usize {
        let Some(line) = self.lines.get(position.line as usize) else {
            return self.lines.last().map_or(0, |line| line.end);
        };
        let unit = self.unit(line.start).saturating_add(position.character as usize);
        let (before, after) = self.wide.split_at(self.wide.partition_point(|wide| wide.end_unit <= unit));
        let offset = before.last().map_or(unit, |wide| wide.end.saturating_add(unit - wide.end_unit));
        offset.min(after.first().map_or(usize::MAX, |wide| wide.start)).min(line.end)
    }

    fn bytes(&self, range: Range) -> std::ops::Range<usize> {
        let (start, end) = (self.byte(range.start), self.byte(range.end));
        start.min(end)..start.max(end)
    }

    pub(crate) fn offset(&self, position: Position) -> TextSize {
        TextSize::new(self.byte(position) as u32)
    }

    pub(crate) fn text_range(&self, range: Range) -> TextRange {
        let bytes = self.bytes(range);
        TextRange::new(TextSize::new(bytes.start as u32), TextSize::new(bytes.end as u32))
    }

    fn position(&self, offset: TextSize) -> Position {
        let offset = usize::from(offset).max(self.lines[0].start);
        let index = self.lines.partition_point(|line| line.start <= offset) - 1;
        let line = &self.lines[index];
        Position::new(index as u32, (self.unit(offset.min(line.end)) - self.unit(line.start)) as u32)
    }

    pub(crate) fn range(&self, range: TextRange) -> Range {
        Range::new(self.position(range.start()), self.position(range.end()))
    }
}

/// Applies the changes of one notification, each to the text that the one before it left.
pub(crate) fn apply(text: &mut String, changes: Vec<TextDocumentContentChangeEvent>, encoding: Encoding) {
    // Positions stay true above the last change. Editors list a many-cursor edit from the bottom up,
    // so one index serves it all.
    let mut index: Option<(Positions, u32)> = None;
    for change in changes {
        let Some(range) = change.range else {
            (*text, index) = (change.text, None);
            continue;
        };
        let positions = match index.take() {
            Some((positions, changed_line)) if range.start.line.max(range.end.line) < changed_line => {
                positions
            }
            _ => Positions::new(text, encoding),
        };
        text.replace_range(positions.bytes(range), &change.text);
        let changed_line = range.start.line.min(range.end.line).min(positions.lines.len() as u32 - 1);
        index = Some((positions, changed_line));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The definition: the last place between characters that is not past `wanted`.
    fn walk_to(text: &str, wanted: Position, encoding: Encoding) -> (usize, Position) {
        let mut at = Position::default();
        for (offset, character) in text.char_indices() {
            let next = match character {
                '\n' if text[..offset].ends_with('\r') => at,
                '\n' | '\r' => Position::new(at.line + 1, 0),
                _ => Position::new(at.line, at.character + encoding.width(character) as u32),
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

    fn encoding() -> impl Strategy<Value = Encoding> {
        proptest::sample::select(&Encoding::ALL[..])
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
            let positions = Positions::new(&text, encoding);
            let (offset, clamped) = walk_to(&text, wanted, encoding);
            prop_assert_eq!(positions.byte(wanted), offset);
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
            apply(&mut text, changes.collect(), encoding);
            prop_assert_eq!(text, expected);
        }
    }
}
