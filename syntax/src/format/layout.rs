//! Where lines break.
//!
//! A piece goes on one line if it fits there with its `tail`: the width of what must follow it on that line.
//!
//! Breaking a list gives it a last comma, which makes it *need* lines the next time. For a second
//! run to change nothing, a choice between two broken layouts may therefore ask `needs_lines` only
//! of the pieces that it would put on one line.

use super::piece::{BODY_WIDTH, Gap, Piece, separator, width_of};
use super::writer::{BlankLine, Writer};
use crate::kind::SyntaxKind::{self, *};

/// Operands up to this wide are packed into lines, not given one each.
const SHORT_OPERAND: usize = 12;

/// A chain with no more than this beside its widest operand breaks inside that operand.
const SHORT_REMAINDER: usize = 24;

pub(super) fn file(out: &mut Writer, file: &Piece, rest: Gap) {
    let mut previous = File;
    for item in &file.children {
        let gap = if previous == File { file.gap } else { item.gap };
        let continues_a_group = previous == item.kind && matches!(item.kind, Import | Constant);
        out.next_line(gap, if continues_a_group { BlankLine::Kept } else { BlankLine::AlwaysFirst });
        write(out, item, 0);
        previous = item.kind;
    }
    out.comments(rest, BlankLine::Kept);
}

fn write(out: &mut Writer, piece: &Piece, tail: usize) {
    let children = &piece.children[..];
    let fits = !piece.needs_lines && out.fits(piece.width.saturating_add(tail));
    match piece.kind {
        _ if children.is_empty() => out.write(piece.text),
        Binding if children[0].kind == Bless => blessed_binding(out, children),
        _ if fits => one_line(out, piece),
        Body | Paren => block(out, children, ""),
        Chain => chain(out, children, tail, 1),
        Column => column(out, children),
        ArgList if hugs_last_argument(out, children) => sequence(out, ArgList, children, tail),
        ArgList | ParamList | Record | Matrix if children.len() > 2 || piece.needs_lines => {
            block(out, children, ",")
        }
        Type if children[0].text == "Record" => {
            out.write(children[0].text);
            out.same_line(children[1].gap, "");
            block(out, &children[1..], ",");
        }
        kind => sequence(out, kind, children, tail),
    }
}

fn one_line(out: &mut Writer, piece: &Piece) {
    out.write(piece.text);
    for (index, child) in piece.children.iter().enumerate() {
        if index > 0 {
            out.write(separator(piece.kind, piece.children[index - 1].kind, child.kind));
        }
        one_line(out, child);
    }
}

/// Writes children that share a line. Only the widest may break for lack of room; in a header, that is the parameters.
fn sequence(out: &mut Writer, parent: SyntaxKind, children: &[Piece], tail: usize) {
    let parameters = children.iter().position(|child| child.kind == ParamList && child.children.len() > 2);
    let (breakable, tail) = match (parent, children) {
        (Function, [header @ .., _body]) => {
            let breakable = parameters.unwrap_or(header.len() - 1);
            (breakable, width_after(parent, header, breakable) + " {".len())
        }
        _ => {
            let breakable = match parent {
                ArgList => children.len().saturating_sub(2),
                Step | Binding | Constant | Call | Arg | Field => children.len() - 1,
                _ => widest(children),
            };
            (breakable, width_after(parent, children, breakable).saturating_add(tail))
        }
    };
    for (index, child) in children.iter().enumerate() {
        if index > 0 {
            out.same_line(child.gap, separator(parent, children[index - 1].kind, child.kind));
        }
        if index == breakable {
            write(out, child, tail);
        } else if child.needs_lines {
            write(out, child, 0);
        } else {
            one_line(out, child);
        }
    }
}

fn widest(pieces: &[Piece]) -> usize {
    (0..pieces.len()).max_by_key(|&index| pieces[index].width).unwrap_or(0)
}

fn width_after(parent: SyntaxKind, children: &[Piece], index: usize) -> usize {
    width_of(parent, &children[index..]) - children[index].width
}

/// A checksum in quotes fills most of a line, so it gets its own.
fn blessed_binding(out: &mut Writer, children: &[Piece]) {
    let [bless, binding @ ..] = children else { return };
    if !bless.children.iter().any(|child| child.kind == String) {
        return sequence(out, Binding, children, 0);
    }
    write(out, bless, 0);
    out.next_line(binding[0].gap, BlankLine::NotFirst);
    sequence(out, Binding, binding, 0);
}

/// Writes brackets around one item a line, each followed by `terminator`.
fn block(out: &mut Writer, children: &[Piece], terminator: &str) {
    let [open, items @ .., close] = children else { return };
    out.write(open.text);
    out.level += 1;
    for (index, item) in items.iter().enumerate() {
        out.next_line(item.gap, if index == 0 { BlankLine::NotFirst } else { BlankLine::Kept });
        // Alone in its parentheses, a chain needs no indent to show where it ends.
        if item.kind == Chain && terminator.is_empty() && (item.needs_lines || !out.fits(item.width)) {
            chain(out, &item.children, 0, 0);
        } else {
            write(out, item, terminator.len());
        }
        out.write(terminator);
    }
    out.close_level(close.gap);
    out.write(close.text);
}

/// Whether the last argument ends in a bracket that can open on the call's own line.
fn hugs_last_argument(out: &Writer, children: &[Piece]) -> bool {
    let [leading @ .., last, close] = children else { return false };
    let mut head = width_of(ArgList, leading).saturating_add(if leading.len() > 1 { ", ".len() } else { 0 });
    let mut value = last;
    while let (Arg | Step, [before @ .., inner]) = (value.kind, &value.children[..]) {
        if !share_a_line(before) || inner.gap.has_comment() {
            return false;
        }
        head = head.saturating_add(width_of(value.kind, before) + " ".len());
        value = inner;
    }
    matches!(value.kind, Body | Record | Column | Matrix)
        && share_a_line(leading)
        && !last.gap.has_comment()
        && !close.gap.keeps_list_open()
        && out.fits(head.saturating_add("{".len()))
}

fn share_a_line(pieces: &[Piece]) -> bool {
    pieces.iter().all(|piece| !piece.needs_lines && !piece.gap.has_comment())
}

/// Breaks before operators. The lines after the first are `indent` levels deeper.
fn chain(out: &mut Writer, children: &[Piece], tail: usize, indent: usize) {
    if breaks_inside_an_operand(children) {
        return sequence(out, Chain, children, tail);
    }
    let is_packed = children.iter().all(|child| child.width <= SHORT_OPERAND);
    out.level += indent;
    write(out, &children[0], 0);
    let links = children[1..].chunks_exact(2);
    let count = links.len();
    for (index, link) in links.enumerate() {
        let operator = &link[0];
        let operand = &link[1];
        let tail = if index + 1 == count { tail } else { 0 };
        let width = (" ".len() + width_of(Chain, link)).saturating_add(tail);
        if is_packed && !operator.gap.has_comment() && !operand.gap.has_comment() && out.fits(width) {
            out.write(" ");
        } else if operand.gap.has_comment() && !operator.gap.has_comment() {
            // The author ended a line with the operator and a comment; both stay there.
            out.write(" ");
            out.write(operator.text);
            out.next_line(operand.gap, BlankLine::NotFirst);
            write(out, operand, tail);
            continue;
        } else {
            out.next_line(operator.gap, BlankLine::NotFirst);
        }
        out.write(operator.text);
        out.same_line(operand.gap, " ");
        write(out, operand, tail);
    }
    out.level -= indent;
}

fn breaks_inside_an_operand(children: &[Piece]) -> bool {
    let (before, [operand, after @ ..]) = children.split_at(widest(children)) else { return false };
    let has_brackets =
        matches!(operand.kind, Call | Paren | Column | Matrix) && operand.width > SHORT_REMAINDER;
    (has_brackets || operand.width >= BODY_WIDTH)
        && width_of(Chain, before).saturating_add(width_of(Chain, after)) <= SHORT_REMAINDER
        && share_a_line(before)
        && share_a_line(after)
        && !operand.gap.has_comment()
}

/// Packs the numbers into lines. A literal that is kept open also keeps its line breaks.
fn column(out: &mut Writer, children: &[Piece]) {
    let [open, elements @ .., close] = children else { return };
    let keeps_rows = close.gap.keeps_list_open();
    out.write(open.text);
    out.level += 1;
    for (index, element) in elements.split_inclusive(|token| token.kind == Number).enumerate() {
        let gap = element[0].gap;
        let starts_row = gap.has_comment() || (keeps_rows && gap.has_line_end());
        if index == 0 {
            out.next_line(gap, BlankLine::NotFirst);
        } else if starts_row {
            out.next_line(gap, BlankLine::Kept);
        } else if out.fits(width_of(Column, element) + " ,".len()) {
            out.write(" ");
        } else {
            out.next_line(Gap::default(), BlankLine::Kept);
        }
        sequence(out, Column, element, 0);
        out.write(",");
    }
    out.close_level(close.gap);
    out.write(close.text);
}
