//! What a value promises and why, how a reduction adds, and what a builtin, a function or a constant is.

use lanekeeper_analysis::{
    CallerView, Database, File, Function, KernelChoice, KernelFacts, Mention, PartFacts, Placement, Span,
    ValueFacts, called_builtin, called_function, caller_views, constant_facts, function_at, kernels_in,
    placement_at, value_at,
};
use lanekeeper_base::spelling::counted;
use lanekeeper_lattice::Class;
use lanekeeper_lattice::signature::ValueType;
use lanekeeper_plan::entry::LocalKind;
use lanekeeper_plan::planner::Storage;
use lanekeeper_syntax::ast::{self, AstNode};
use lanekeeper_syntax::{SyntaxKind, SyntaxToken, TextRange, TextSize};

use crate::names::{Definition, resolve};
use crate::tables::Table;
use crate::tree::{function_span, span_of};
use crate::{markdown, python_hover, table_hover};

/// One hover lists at most this many kernels, and as many fields.
const MAX_LISTED: usize = 12;

/// A hover shows at most this many lines of a constant, and this many characters of each.
const MAX_CONSTANT_LINES: usize = 12;
const MAX_CONSTANT_LINE_LENGTH: usize = 100;

pub struct Hover {
    pub span: Span,
    pub markdown: String,
}

pub fn hover(db: &Database, file: File, offset: TextSize) -> Option<Hover> {
    let _span = tracing::debug_span!("hover").entered();
    if file.is_python(db) {
        let value = lanekeeper_python_checker::value_at(db, file, offset)?;
        return Some(Hover { span: value.span, markdown: python_hover::describe(db, file, &value) });
    }
    let writer = HoverWriter { db, file };
    if let Some(value) = value_at(db, file, offset) {
        if let Some(table) = Table::named_at(db, value.span) {
            return Some(Hover {
                span: value.span,
                markdown: table_hover::of_table(db, table, &value.name)?,
            });
        }
        let plan = placement_at(db, file, offset).and_then(|placement| plan_paragraph(&placement));
        let markdown = writer.value(&value) + &writer.callers(offset) + &plan.unwrap_or_default();
        return Some(Hover { span: value.span, markdown });
    }
    let token = file.parse(db).token_at(offset)?;
    let parent = token.parent()?;
    let markdown = match (token.kind(), parent.kind()) {
        (SyntaxKind::MatMul, _) => writer.reduction(token.text_range())?,
        (SyntaxKind::Name, SyntaxKind::Function) => function_page(db, function_at(db, file, offset)?),
        (SyntaxKind::Name, SyntaxKind::Call) => writer.callee(&ast::Call::cast(parent)?, &token)?,
        (SyntaxKind::Name, _) => match resolve(db, file, &token)? {
            Definition::Constant(constant) => constant_page(db, constant),
            Definition::Predefined(constant) => {
                format!("```lane\nconst {}\n```\n\n{}", constant.name, constant.documentation)
            }
            Definition::Field => {
                table_hover::of_field(db, Table::of_field(db, span_of(file, &token))?, token.text())?
            }
            _ => return None,
        },
        _ => return None,
    };
    Some(Hover { span: Span { file, range: token.text_range() }, markdown })
}

fn constant_page<'db>(db: &'db Database, constant: Function<'db>) -> String {
    let span = function_span(db, constant);
    let mut shown = String::new();
    for (index, line) in span.text(db).split(['\r', '\n']).filter(|line| !line.is_empty()).enumerate() {
        if index == MAX_CONSTANT_LINES {
            shown += "…\n";
            break;
        }
        // A backquote could end the fence around the code.
        let line = line.split('`').next().unwrap_or_default();
        match line.char_indices().nth(MAX_CONSTANT_LINE_LENGTH) {
            Some((end, _)) => shown += &format!("{}…\n", &line[..end]),
            None => shown += &format!("{line}\n"),
        }
    }
    let mut paragraphs = vec![format!("```lane\n{shown}```"), markdown_of(&comment_above(db, span))];
    if let Some(shape) = constant_facts(db, constant).as_ref().and_then(part) {
        paragraphs.push(shape);
    }
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    paragraphs.join("\n\n")
}

fn function_page<'db>(db: &'db Database, function: Function<'db>) -> String {
    let (header, comment) = header_and_comment(db, function);
    format!("```lane\n{header}\n```\n\n{}", markdown_of(&comment)).trim_end().to_owned()
}

/// A function's header and the comment above it, as plain text.
pub fn header_and_comment<'db>(db: &'db Database, function: Function<'db>) -> (String, String) {
    (header(&function.syntax(db)), comment_above(db, function_span(db, function)))
}

fn markdown_of(comment: &str) -> String {
    comment.split('\n').map(markdown::escape).collect::<Vec<_>>().join("\n")
}

/// The function's header on one line and without comments, however it is laid out.
fn header(function: &ast::Function) -> String {
    use SyntaxKind::{Comma, LBracket, LParen, RBracket, RParen};
    let end = function.body().map_or(function.range().end(), |body| body.range().start());
    let tokens = function.syntax().descendants_with_tokens().filter_map(|element| element.into_token());
    let mut header = String::new();
    for token in tokens.take_while(|token| token.text_range().start() < end) {
        match token.kind() {
            kind if kind.is_trivia() => continue,
            RParen | RBracket => header.truncate(header.trim_end_matches(',').len()),
            Comma | LParen | LBracket => {}
            _ if header.is_empty() || header.ends_with(['(', '[']) => {}
            _ => header.push(' '),
        }
        header += token.text();
    }
    header
}

/// The comment lines that end directly above `span`, if it starts its line.
fn comment_above(db: &Database, span: Span) -> String {
    let parse = span.file.parse(db);
    let text = parse.text();
    let own_line = span.start(db).line;
    let before = TextRange::new(parse.lines().line_range(own_line).start(), span.range.start());
    if !text[before].trim().is_empty() {
        return String::new();
    }
    let mut comments = Vec::new();
    for number in (1..own_line).rev() {
        let line = text[parse.lines().line_range(number)].trim_start_matches('\u{feff}').trim();
        let Some(comment) = line.strip_prefix("//") else { break };
        comments.push(comment.trim_start_matches('/').trim());
    }
    comments.reverse();
    comments.join("\n")
}

/// Writes Markdown for a reader of `file`.
struct HoverWriter<'a> {
    db: &'a Database,
    file: File,
}

impl HoverWriter<'_> {
    /// The hover for the name in a call. A reduction's kernel comes before its page, since the page is the same
    /// everywhere.
    fn callee(&self, call: &ast::Call, name: &SyntaxToken) -> Option<String> {
        let (package, _) = call.callee().filter(|(_, callee)| callee == name)?;
        if let Some(function) = called_function(self.db, self.file, call) {
            return Some(function_page(self.db, function));
        }
        let arguments: Vec<ast::Arg> = call.args().collect();
        let builtin = called_builtin(name.text(), &arguments).filter(|_| package.is_none())?;
        let page = builtin.page();
        // Finding the kernel builds a graph, which is wasted on anything but a reduction.
        if builtin.kernels(false).is_empty() && builtin.kernels(true).is_empty() {
            return Some(page);
        }
        Some(match self.reduction(name.text_range()) {
            Some(reduction) => format!("{reduction}\n\n---\n\n{page}"),
            None => page,
        })
    }

    /// How the reduction adds whose name, or whose `@`, is at `name`.
    fn reduction(&self, name: TextRange) -> Option<String> {
        let reductions = kernels_in(self.db, self.file, name);
        let reduction = reductions.first()?;
        let class = reduction.kernel.class();
        let promise = class.promise();
        let kernel = self.kernel(reduction);
        let callers = self.callers(name.start());
        Some(format!("{kernel}\n\nIts own class is **{class}**: {promise}.{callers}"))
    }

    /// A paragraph for each call that gives what is at `offset` another class or kernel.
    fn callers(&self, offset: TextSize) -> String {
        let paragraph = |CallerView { root, call, class, kernels }| {
            let line = markdown::escape(&call.line_seen_from(self.db, self.file));
            let kernels = capped(kernels.iter().map(|kernel| self.kernel(kernel)).collect());
            let kernels: String = kernels.iter().map(|kernel| format!("\n- {kernel}")).collect();
            let text =
                format!("\n\nCalled from `{root}` ({line}), it is **{}**.\n{kernels}", class_name(class));
            text.trim_end().to_owned()
        };
        caller_views(self.db, self.file, offset).into_iter().map(paragraph).collect()
    }

    fn value(&self, value: &ValueFacts) -> String {
        let signature =
            format!("```lane\n{} {} {}\n```", class_name(value.class), value.name, value.type_text);
        let mut details = Vec::new();
        if let Some(contract) = self.contract(value) {
            details.push(contract);
        }
        if let Some(source) = &value.ungrounded_by {
            let source = self.mention(source);
            details.push(format!(
                "Ungrounded: it depends on {source}, so it meets no `replay` or `exact` demand."
            ));
        }
        details.extend(capped(value.parts.iter().filter_map(part).collect()));
        details.extend(capped(value.kernels.iter().map(|kernel| self.kernel(kernel)).collect()));
        let details: String = details.iter().map(|detail| format!("\n- {detail}")).collect();
        format!("{signature}\n\n{}\n{details}", self.promise(value)).trim_end().to_owned()
    }

    fn promise(&self, value: &ValueFacts) -> String {
        let Some(class) = value.class else {
            return "Its class is unknown, because it reads code that has an error.".to_owned();
        };
        let cause =
            value.weakened_by.as_ref().map(|origin| format!(" It depends on {}.", self.mention(origin)));
        format!("**{class}**: {}.{}", class.promise(), cause.unwrap_or_default())
    }

    /// A sentence on the value's declared class, where that differs from the class that it has.
    fn contract(&self, value: &ValueFacts) -> Option<String> {
        match (value.kind, value.written_class, value.class) {
            (LocalKind::Parameter, Some(written @ (Class::Exact | Class::Replay)), _) => Some(format!(
                "A parameter counts as exact inside its function. Each caller must pass `{written}`."
            )),
            (LocalKind::Parameter, ..) => Some(
                "A parameter counts as exact inside its function. A caller may pass any class.".to_owned(),
            ),
            (_, Some(written), Some(class)) if !class.satisfies(written) => {
                Some(format!("It is declared `{written}`, and that demand is not met."))
            }
            (_, Some(written), Some(class)) if class != written => {
                Some(format!("It is declared `{written}`, and is stronger than that."))
            }
            _ => None,
        }
    }

    fn kernel(&self, reduction: &KernelFacts) -> String {
        let KernelFacts { span, kernel, chosen_by } = reduction;
        let reason = match chosen_by {
            KernelChoice::Written => "The call fixes it.".to_owned(),
            KernelChoice::Ambient(class) => format!("The `{class}` binding around it picks that."),
            KernelChoice::Healed(demand) => {
                format!("Healed to {} by {}.", kernel.class(), self.mention(demand))
            }
            KernelChoice::Default => "No demand heals it.".to_owned(),
        };
        let serial = if kernel.is_serial() { ", serial" } else { "" };
        let word = span.text(self.db);
        let name = kernel.name();
        let obligation = kernel.obligation();
        format!("`{word}` runs as `{name}` ({obligation}{serial}). {reason}")
    }

    fn mention(&self, mention: &Mention) -> String {
        format!("{} ({})", mention.words, markdown::escape(&mention.span.line_seen_from(self.db, self.file)))
    }
}

/// A last paragraph on where the plan puts the value, if the plan has any work to do for it.
fn plan_paragraph(placement: &Placement) -> Option<String> {
    let loops = placement.loops.iter().map(|(task, group)| format!("loop {} (group {group})", task.0));
    let place = match placement.group {
        Some(group) => format!("group {group}"),
        None if placement.loops.is_empty() => return None,
        None => capped(loops.collect()).join(", "),
    };
    let storage = match placement.storage {
        Storage::Slot(slot) => format!("stored in slot {}", slot.0),
        Storage::Fused => "never stored".to_owned(),
        Storage::Scalar | Storage::Given => "kept as a scalar".to_owned(),
    };
    let when = if placement.each_tick { " each tick" } else { "" };
    let conflicts: String =
        placement.conflicts.iter().map(|conflict| format!("\n- Conflicts with {conflict}.")).collect();
    Some(
        format!("\n\n**Plan**: computed{when} in {place}, and {storage}.\n{conflicts}").trim_end().to_owned(),
    )
}

fn class_name(class: Option<Class>) -> &'static str {
    class.map_or("unknown", Class::name)
}

/// A sentence on one field of a record, or on the shape of a plain value.
fn part(part: &PartFacts) -> Option<String> {
    let class = class_name(part.class);
    if part.is_key || part.is_per_group {
        let subject =
            part.field.as_ref().map_or("It is".to_owned(), |field| format!("`{field}` is {class}, and"));
        let kind = if part.is_key {
            "a key: it numbers each row's group, and keeps the groups' labels"
        } else {
            "per group: its rows carry the labels of a key"
        };
        return Some(format!("{subject} {kind}."));
    }
    let matrix = matrix_shape(part);
    Some(match (&part.field, matrix, part.length) {
        (None, Some(shape), _) => format!("A matrix {shape}."),
        (None, None, length) => format!("Length {}.", length?),
        (Some(field), Some(shape), _) => format!("`{field}` is {class}, a matrix {shape}."),
        (Some(field), None, Some(length)) => format!("`{field}` is {class}, of length {length}."),
        (Some(field), None, None) => format!("`{field}` is {class}."),
    })
}

/// What the text tells of a matrix's shape, such as "of 4 rows and width 3".
fn matrix_shape(part: &PartFacts) -> Option<String> {
    if part.value_type != ValueType::Matrix {
        return None;
    }
    let rows = part.length.map(|rows| counted(rows as usize, "row"));
    Some(match (rows, part.width) {
        (Some(rows), Some(width)) => format!("of {rows} and width {width}"),
        (Some(rows), None) => format!("of {rows}"),
        (None, width) => format!("of width {}", width?),
    })
}

/// Replaces the end of a long list by a count of what is left out.
fn capped(mut items: Vec<String>) -> Vec<String> {
    if items.len() > MAX_LISTED {
        let more = items.drain(MAX_LISTED - 1..).count();
        items.push(format!("And {more} more."));
    }
    items
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use super::*;
    use crate::testing::{Fixture, in_main};

    fn shown(Fixture { db, file, cursor }: Fixture) -> Option<String> {
        hover(&db, file, cursor).map(|hover| hover.markdown)
    }

    /// Each case's lines of `main`, followed by the hover at its cursor.
    fn hovers_in_main(cases: &[&str]) -> String {
        let mut listing = String::new();
        for lines in cases {
            let hover = shown(Fixture::new(&in_main(lines))).expect("there is no hover");
            listing += &format!(">>> {}\n{hover}\n\n", lines.replace('\n', "\n>>> "));
        }
        listing
    }

    #[test]
    fn a_weak_value_names_its_origin() {
        assert_eq!(
            shown(Fixture::new(&in_main("s := sum(x)\ny := x / s\nreturn sum($0y)"))).unwrap(),
            "```lane\napprox y Column[Float]\n```\n\n\
             **approx**: the bits may move with the schedule. It depends on the free `sum` in `s` (line 4).\n\n\
             - Length 100.\n\n\
             **Plan**: computed in loop 1 (group 1), and never stored."
        );
    }

    #[test]
    fn a_stored_column_shows_its_slot_and_conflicts() {
        assert_snapshot!(hovers_in_main(&["a := scan(x)\n$0b := scan(a)\nreturn sum(a * b)"]));
    }

    #[test]
    fn a_kernel_says_what_chose_it() {
        assert_snapshot!(hovers_in_main(&[
            "$0s := sum(x)\nreplay t := s * 2\nreturn t",
            "$0s := sum(x)\nreturn s",
            "$0s := sum(x, order: tree)\nreturn s",
            "exact s$0 := sum(x)\nreturn s",
            "return f$0sum(x)"
        ]));
    }

    #[test]
    fn a_written_class_does_not_hide_the_real_one() {
        assert_snapshot!(hovers_in_main(&[
            "s := sum(x)\nreplay $0t := s * 2\nreturn s + t",
            "replay $0t := fsum(x)\nreturn t",
            "$0d := source(count: 100)\nreturn sum(d * x)"
        ]));
    }

    #[test]
    fn a_parameter_says_what_its_callers_must_pass() {
        assert_snapshot!(
            shown(Fixture::new("package p func f(replay $0a Float) Float { return a }")).unwrap()
        );
    }

    #[test]
    fn a_record_lists_its_fields() {
        assert_snapshot!(hovers_in_main(&["$0r := {all: x, total: sum(x)}\nreturn r.total"]));
    }

    #[test]
    fn a_matrix_shows_its_shape_and_a_product_its_kernel() {
        assert_snapshot!(hovers_in_main(&[
            "$0m := reshape(x, width: 4)\nreturn len(m)",
            "$0r := {row: [[1, 2, 3]], x}\nreturn len(r.row)",
            "replay p := transpose(x) $0@ x\nreturn p",
            "$0p := matmul(transpose(x), x, order: blocks)\nreturn p",
            "return p$0i",
        ]));
        let parameter = shown(Fixture::new("package p func f($0m Matrix) Matrix { return m }")).unwrap();
        assert_eq!(parameter.lines().nth(1), Some("exact m Matrix"));
    }

    #[test]
    fn a_constant_shows_its_text_its_comment_and_its_shape() {
        let lib = "package lib\n// A quarter turn.\nconst turn := [[0, -1], [1, 0]]";
        let main = "package m\nimport \"lib.lane\"\nfunc main() Matrix { return lib.$0turn }";
        assert_eq!(
            shown(Fixture::importing(main, &[("lib.lane", lib)])).unwrap(),
            "```lane\nconst turn := [[0, -1], [1, 0]]\n```\n\nA quarter turn.\n\nA matrix of 2 rows and width 2."
        );
    }

    #[test]
    fn a_long_list_is_cut_short() {
        let sums: Vec<_> = (0..20).map(|factor| format!("sum(x * {factor})")).collect();
        assert_snapshot!(hovers_in_main(&[&format!("$0s := {}\nreturn s", sums.join(" + "))]));
    }

    #[test]
    fn broken_code_spoils_only_what_reads_it() {
        assert_snapshot!(hovers_in_main(&[
            "a := x *\nb := a + 1\nc := x * 2\nreturn $0b + c",
            "a := x *\nb := a + 1\nc := x * 2\nreturn b + $0c"
        ]));
    }

    #[test]
    fn a_file_name_stays_text() {
        let lib = "package lib\nfunc total(x Column[Float]) Float { return sum(x) }";
        let main = "package m\nimport \"lib.lane\"\nfunc main() Float { $0s := lib.total([1, 2]) return s }";
        let shown = shown(Fixture::importing(main, &[("![a](b)\n*<i>`.lane", lib)])).unwrap();
        assert_snapshot!(shown);
    }

    #[test]
    fn a_builtin_shows_the_page_of_the_form_that_is_called() {
        assert_snapshot!(hovers_in_main(&["return $0min(x)", "return $0min(x, 1)", "return $0sum(x)"]));
    }

    #[test]
    fn a_function_shows_its_header_and_the_comment_above_it() {
        let lib = "package lib\n// Apart.\n\n// Twice <b>,\r\n// at once.\nfunc abs(\n  exact x Column[Float], // Rows.\n  \
                   r Record[a Float, b Float],\n) replay Float { return 2 }";
        let expected = "```lane\nfunc abs(exact x Column[Float], r Record[a Float, b Float]) replay Float\n```\n\n\
                        Twice \\<b\\>,\nat once.";
        assert_eq!(shown(Fixture::new(&lib.replace("abs", "a$0bs"))).unwrap(), expected);
        let main = "package m\nimport \"lib.lane\"\nfunc main() Float { return lib.$0abs(1) }";
        assert_eq!(shown(Fixture::importing(main, &[("lib.lane", lib)])).unwrap(), expected);
        let second = "package p\n// Of f.\nfunc f() Float { return 1 } func $0g() Float { return 1 }";
        assert_eq!(shown(Fixture::new(second)).unwrap(), "```lane\nfunc g() Float\n```");
    }

    #[test]
    fn a_caller_that_sees_it_differently_is_named() {
        let text = "package p\nfunc f(x Column[Float]) Float { s := sum(x) return s }\n\
                    func main() Float {\nreplay t := f([1, 2])\nreturn t }";
        let hover_on = |name: &str| shown(Fixture::new(&text.replace(name, &format!("$0{name}")))).unwrap();
        assert_snapshot!("a_binding_seen_from_its_caller", hover_on("s :="));
        assert_snapshot!("a_reduction_seen_from_its_caller", hover_on("sum"));
        let alike = shown(Fixture::new(&text.replace("replay ", "").replace("s :=", "$0s :="))).unwrap();
        assert!(!alike.contains("Called from"), "{alike}");
    }

    #[test]
    fn other_places_have_no_hover() {
        for lines in ["ret$0urn x", "return x // $0x", "return x * 2$05", "return $0missing"] {
            assert_eq!(shown(Fixture::new(&in_main(lines))), None, "{lines}");
        }
    }
}
