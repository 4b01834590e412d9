//! The fix for `key-mismatch`, which writes a `lookup`.
//!
//! It changes what the program computes, so it is never preferred and `lane fix` leaves it to the author.

mod operands;

use lanekeeper_base::source::NeededChecksum;
use lanekeeper_lattice::NodeId;
use lanekeeper_lattice::graph::Site;
use lanekeeper_lattice::operation::{Op, Role};
use lanekeeper_plan::program::KeyMismatch;
use lanekeeper_syntax::ast::{self, AstNode};
use lanekeeper_syntax::{SyntaxNode, TextRange, TextSize};
use rustc_hash::FxHashSet;

use self::operands::{Meeting, WrittenOperand};
use super::bindings::{can_move_above, statement_around, statement_gap};
use super::order::{join_touching, with_its_comma};
use super::renaming::{rename_hiding_function, unwritten_name};
use super::{Edit, Fix, bless, edited};
use crate::body::called_function;
use crate::catalogue::{AXIS_LABEL, GROUPS_LABEL, Meaning, builtins_named};
use crate::db::{Database, File, Span};
use crate::names::items::function_named;
use crate::root::positions::{Positioned, enclosing};

const LOOKUP: &str = "lookup";

/// The fixes for a mismatch that the check of `file` reported.
pub(super) fn fixes(db: &Database, file: File, root: &Positioned, mismatch: KeyMismatch) -> Vec<Fix> {
    let Some(Rewrite { file: edited_file, edits, keys }) = rewrite(db, file, root, mismatch) else {
        return Vec::new();
    };
    let elsewhere = if edited_file == file { String::new() } else { format!(" in {}", edited_file.name(db)) };
    let title = format!("Match the rows by label with `{LOOKUP}`{elsewhere}");
    let (upgrades, needs_checksums): (Vec<_>, Vec<_>) = upgrades(db, root, &keys).into_iter().unzip();
    if upgrades.is_empty() {
        return vec![Fix::new(title, in_order(db, edits))];
    }
    let with_upgrades = in_order(db, [edits.clone(), upgrades].concat());
    vec![
        Fix {
            needs_checksums,
            ..Fix::new(format!("{title}, and add the keys' labels to their checksums"), with_upgrades)
        },
        // This one reads no data, so it serves where that has changed, and in editors that cannot wait for an edit.
        Fix::new(
            format!("{title}, and leave the keys' checksums to `lane bless --update`"),
            in_order(db, edits),
        ),
    ]
}

fn in_order(db: &Database, mut edits: Vec<Edit>) -> Vec<Edit> {
    edits.sort_by_key(|edit| (edit.span.file.path(db), edit.span.range.start(), edit.span.range.end()));
    join_touching(edits)
}

/// The edits that write the `lookup`, which are all in one file.
struct Rewrite {
    file: File,
    edits: Vec<Edit>,
    /// The keys whose labels the `lookup` reads.
    keys: Vec<NodeId>,
}

fn rewrite(db: &Database, checked_file: File, root: &Positioned, mismatch: KeyMismatch) -> Option<Rewrite> {
    let node = &root.checked()[mismatch.node];
    if node.op != Op::Gather {
        return align(db, checked_file, root, &Meeting::new(db, root, mismatch)?);
    }
    let span = root.span(node.site);
    let mut edits = gather_as_lookup(db, span)?;
    edits.extend(own_groups(db, root, node.site, [node.operand(Role::Data)]));
    edits.extend(uncover_builtin(db, checked_file, span.file)?);
    Some(Rewrite { file: span.file, edits, keys: vec![mismatch.first, mismatch.second] })
}

/// The edits that rename a function of `file` which hides the builtin. Files that are not seen here may call a
/// library's function, so that must keep its name, and there is no fix.
fn uncover_builtin(db: &Database, checked_file: File, file: File) -> Option<Vec<Edit>> {
    let Some(hiding) = function_named(db, file, LOOKUP.into()) else { return Some(Vec::new()) };
    let is_program = file == checked_file && function_named(db, file, "main".into()).is_some();
    is_program.then(|| rename_hiding_function(db, hiding))
}

/// Turns `x[k]` or `gather(x, at: k)` into `lookup(x, at: k)`. `span` is the bracket or the name.
fn gather_as_lookup(db: &Database, span: Span) -> Option<Vec<Edit>> {
    let Span { file, range } = span;
    if span.text(db) != "[" {
        let mut edits = vec![Edit::replace(file, range, LOOKUP)];
        if let Some(axis) = enclosing::<ast::Call>(db, span)?.labelled_arg(AXIS_LABEL) {
            edits.push(Edit::replace(file, with_its_comma(&axis), ""));
        }
        return Some(edits);
    }
    let index = enclosing::<ast::Index>(db, span)?.range();
    Some(vec![
        Edit::insert(file, index.start(), format!("{}{LOOKUP}(", blank_after_word(db, file, index.start()))),
        Edit::replace(file, range, ", at: "),
        Edit::replace(file, TextRange::new(index.end() - TextSize::of(']'), index.end()), ")"),
    ])
}

/// In `return(a)[k]`, a name that is put before the bracket would run into the word before it.
fn blank_after_word(db: &Database, file: File, at: TextSize) -> &'static str {
    let before = &file.parse(db).text()[..at.into()];
    if before.ends_with(|last: char| last.is_alphanumeric() || last == '_') { " " } else { "" }
}

/// Keeps the first operand that is per group, and looks up at its labels each one that has another key.
fn align(db: &Database, checked_file: File, root: &Positioned, meeting: &Meeting) -> Option<Rewrite> {
    let per_group = &root.graph.lengths(db).per_group;
    let file = root.span(meeting.site).file;
    let (kept, others) = meeting.operands.split_first()?;
    let moved: Vec<_> = others.iter().filter(|other| !per_group.is_same_key(kept.key, other.key)).collect();
    if moved.is_empty() {
        return None;
    }
    let aligned = || moved.iter().copied().chain([kept]);
    let mut edits = own_groups(db, root, meeting.site, aligned().map(|operand| operand.node));
    edits.extend(uncover_builtin(db, checked_file, file)?);
    let sought = refer_to(db, file, kept, &mut edits)?;
    for operand in &moved {
        let range = operand.range;
        let open = format!("{}{LOOKUP}(", blank_after_word(db, file, range.start()));
        let close = format!(", at: {sought})");
        // The call's brackets take the place of the operand's own.
        let bracket = TextSize::new(u32::from(ast::Paren::cast(operand.syntax.clone()).is_some()));
        edits.push(Edit::replace(file, TextRange::at(range.start(), bracket), open));
        edits.push(Edit::replace(file, TextRange::new(range.end() - bracket, range.end()), close));
    }
    Some(Rewrite { file, edits, keys: aligned().map(|operand| operand.key).collect() })
}

/// Gives text that stands for an operand a second time. One that holds a call gets a binding where there is room
/// for one, and those of `edits` that are inside it move along.
fn refer_to(db: &Database, file: File, operand: &WrittenOperand, edits: &mut Vec<Edit>) -> Option<String> {
    let span = Span { file, range: operand.range };
    let is_inside = |edit: &Edit| edit.span.file == file && span.range.contains_range(edit.span.range);
    let text = edited(db, span, edits.iter().filter(|edit| is_inside(edit)));
    let calls: Vec<_> = operand
        .syntax
        .descendants()
        .filter_map(ast::Call::cast)
        .filter(|call| span.range.contains_range(call.range()))
        .collect();
    let statement = statement_around(&operand.syntax)?;
    if calls.is_empty() || !can_move_above(db, span, &statement) {
        return calls.iter().all(|call| is_shared(db, file, call)).then_some(text);
    }

    let name = unwritten_name(db, file, "per_group");
    let start = statement.text_range().start();
    let binding = format!("{}{name} := {text}{}", class_of(&statement), statement_gap(db, file, start));
    edits.retain(|edit| !is_inside(edit));
    edits.push(Edit::insert(file, start, binding));
    edits.push(Edit::replace(
        file,
        span.range,
        format!("{}{name}", blank_after_word(db, file, span.range.start())),
    ));
    Some(name)
}

/// The class on a binding and a blank, or nothing. What moves out of it keeps the class, and so its kernels.
fn class_of(statement: &SyntaxNode) -> String {
    let class = ast::Binding::cast(statement.clone()).and_then(|binding| binding.class());
    class.map_or_else(String::new, |class| format!("{} ", class.text()))
}

/// Whether writing a call twice is sure to give one value. A second source would be another key.
fn is_shared(db: &Database, file: File, call: &ast::Call) -> bool {
    use Meaning::{Accumulate, CountedSource, FileSource, Iterate, Table};
    let Some((None, name)) = call.callee() else { return false };
    called_function(db, file, call).is_none()
        && builtins_named(name.text()).all(|builtin| {
            !matches!(builtin.meaning, Accumulate | CountedSource | FileSource | Iterate | Table)
        })
}

/// Removes each `groups:` behind these values that may not count its own key's labels, as where one key's count
/// was used for both to make the lengths agree. With another number of rows, a value has no labels to look up.
/// Only the function at `site` is edited, since another may have callers whose keys are plain numbers.
fn own_groups(
    db: &Database,
    root: &Positioned,
    site: Site,
    values: impl IntoIterator<Item = NodeId>,
) -> Vec<Edit> {
    let graph = &root.checked().graph;
    let per_group = &root.graph.lengths(db).per_group;
    let mut edits = Vec::new();
    let mut pending: Vec<_> = values.into_iter().collect();
    let mut seen = FxHashSet::default();
    while let Some(id) = pending.pop() {
        if per_group.numbered_by(id).is_none() || per_group.key_of(id).is_some() || !seen.insert(id) {
            continue;
        }
        let node = &graph[id];
        if node.optional_operand(Role::Groups).is_none() {
            pending.extend(node.operands.iter());
            continue;
        }
        let span = root.span(node.site);
        if node.site.frame == site.frame
            && let Some(groups) =
                enclosing::<ast::Call>(db, span).and_then(|call| call.labelled_arg(GROUPS_LABEL))
        {
            let edit = Edit::replace(span.file, with_its_comma(&groups), "");
            // A `mean` is two reductions.
            if !edits.contains(&edit) {
                edits.push(edit);
            }
        }
    }
    edits
}

/// A `lookup` refuses a key whose checksum does not cover its labels. These edits replace each such checksum, in
/// the order of the text.
fn upgrades(db: &Database, root: &Positioned, keys: &[NodeId]) -> Vec<(Edit, NeededChecksum)> {
    let graph = &root.checked().graph;
    let mut upgrades = Vec::new();
    for source in keys.iter().flat_map(|&key| root.graph.parts_of_key(key)) {
        if let Op::FileSource(index) = graph[source].op
            && graph.files[index as usize].is_key()
            && let Some(blessing) = graph.blessings.get(&source)
            && let Some(older) = blessing.checksum.filter(|checksum| !checksum.covers_labels())
            && let Some(data) = bless::data(db, root, source)
        {
            let edit = bless::replace_checksum(db, root.span(blessing.site), &data);
            upgrades.push((edit, NeededChecksum { data, upgrades: Some(older) }));
        }
    }
    upgrades.sort_by_key(|(edit, _)| (edit.span.file.path(db), edit.span.range.start()));
    upgrades.dedup_by_key(|(edit, _)| edit.span);
    upgrades
}
