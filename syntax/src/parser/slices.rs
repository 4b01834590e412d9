//! NumPy's slices and pairs of indices, which are spelt with `range` and `gather` here.

use super::{Message, Parser};
use crate::kind::SyntaxKind::{self, *};

/// A longer rewriting is offered as a repair, but would not read well in a message.
const MAX_SHOWN_BYTES: usize = 80;

impl Parser<'_> {
    /// Reports the `[…]` at hand if it holds a `:` or a `,` of its own. What it indexes began at the token `first`.
    pub(super) fn refuse_slice(&mut self, first: usize) {
        let Some(close) = self.closing_bracket() else { return };
        let open = self.token(0).range;
        let mut separators: Vec<SyntaxKind> = Vec::new();
        let mut parts = Vec::new();
        let mut part_start = open.end();
        let mut first_separator = None;
        let mut depth = 0;
        for ahead in 1..close {
            let token = self.token(ahead);
            match token.kind {
                LParen | LBracket | LBrace => depth += 1,
                RParen | RBracket | RBrace => depth -= 1,
                Colon | Comma if depth == 0 => {
                    first_separator.get_or_insert(token.range);
                    separators.push(token.kind);
                    parts.push(self.text[part_start.into()..token.range.start().into()].trim());
                    part_start = token.range.end();
                }
                _ => {}
            }
        }
        let Some(at) = first_separator else { return };
        let end = self.token(close).range;
        parts.push(self.text[part_start.into()..end.start().into()].trim());

        let indexed = self.range_since(first);
        let meant = rewrite(&self.text[indexed], &separators, &parts);
        let shown =
            meant.as_deref().filter(|meant| meant.len() <= MAX_SHOWN_BYTES && !meant.contains(['\r', '\n']));
        let message = match (separators.contains(&Comma), shown) {
            (true, Some(shown)) => format!("`x[i]` takes one index, and picks rows. Write `{shown}`."),
            (true, None) => {
                "`x[i]` takes one index, and picks rows. For columns, use `gather(x, at: j, axis: 1)`."
                    .to_owned()
            }
            (false, Some(shown)) => format!("There are no slices. Index with a column: `{shown}`."),
            (false, None) if separators.len() > 1 => {
                "There are no slices. Index with a column: `x[a:b:k]` is \
                                                      `x[a + k * range(count: ceil((b - a) / k))]`."
                    .to_owned()
            }
            (false, None) => {
                "There are no slices. Index with a column: `x[a:b]` is `x[range(count: b - a) + a]`."
                    .to_owned()
            }
        };
        let reported = self.errors.len();
        self.error_at(at, message);
        if let Some(meant) = meant {
            self.repair((self.errors.len() > reported).then_some(reported), indexed.cover(end), meant);
        }
    }
}

/// Our spelling of `x[…]`, whose brackets hold these `parts` with these `separators` between them.
fn rewrite(x: &str, separators: &[SyntaxKind], parts: &[&str]) -> Option<Message> {
    // A negative index counts from the end in Python, and `None` adds an axis.
    let is_index = |part: &str| {
        !part.is_empty() && !part.starts_with(['-', '.']) && part != "None" && part != "np.newaxis"
    };
    if x.ends_with(".iloc") || x.ends_with(".loc") {
        return None;
    }
    match (separators, parts) {
        ([Colon], ["", ""]) => Some(x.to_owned()),
        ([Colon], [start, end]) => Some(format!("{x}[{}]", rows(x, bound(start)?, bound(end)?)?)),
        ([Colon, Colon], ["", "", "-1"]) => Some(format!("{x}[len({x}) - 1 - range(count: len({x}))]")),
        ([Colon, Comma], ["", "", "-1"]) => Some(format!("gather({x}, at: width({x}) - 1, axis: 1)")),
        ([Colon, Comma], ["", "", j]) if is_index(j) => Some(format!("gather({x}, at: {j}, axis: 1)")),
        ([Comma, Colon], [i, "", ""]) if is_index(i) => Some(format!("{x}[{i}]")),
        // NumPy pairs up two columns of indices, so one of the two must be a single number.
        ([Comma], [i, j])
            if is_index(i) && is_index(j) && [i, j].iter().any(|part| part.parse::<u32>().is_ok()) =>
        {
            Some(format!("gather({x}[{i}], at: {j}, axis: 1)"))
        }
        _ => None,
    }
}

#[derive(Clone, Copy)]
enum SliceBound {
    Absent,
    FromStart(u64),
    FromEnd(u64),
}

/// Only a literal says which end it counts from.
fn bound(text: &str) -> Option<SliceBound> {
    if text.is_empty() {
        return Some(SliceBound::Absent);
    }
    let number = text.parse::<i32>().ok()?;
    let distance = u64::from(number.unsigned_abs());
    Some(if number < 0 { SliceBound::FromEnd(distance) } else { SliceBound::FromStart(distance) })
}

/// The indices of the rows of `x` between two bounds. No value is empty, so an empty slice has none.
fn rows(x: &str, start: SliceBound, end: SliceBound) -> Option<Message> {
    use SliceBound::*;
    let all_but = |count: u64| if count == 0 { format!("len({x})") } else { format!("len({x}) - {count}") };
    let start = if matches!(start, Absent) { FromStart(0) } else { start };
    let end = if matches!(end, Absent) { FromEnd(0) } else { end };
    let count = match (start, end) {
        (FromStart(start), FromStart(end)) if start < end => (end - start).to_string(),
        (FromStart(start), FromEnd(end)) => all_but(start + end),
        (FromEnd(start), FromEnd(end)) if start > end => (start - end).to_string(),
        _ => return None,
    };
    Some(match start {
        Absent | FromStart(0) => format!("range(count: {count})"),
        FromStart(start) => format!("range(count: {count}) + {start}"),
        FromEnd(start) => format!("range(count: {count}) + {}", all_but(start)),
    })
}
