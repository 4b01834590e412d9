//! What the text leaves unsaid: a binding's class, and a kernel that was healed or is serial.

use lanekeeper_analysis::{Database, File, local_classes, own_kernels, source_map};
use lanekeeper_lattice::{Class, Kernel};
use lanekeeper_plan::entry::{Local, LocalKind};
use lanekeeper_syntax::ast::{self, AstNode};
use lanekeeper_syntax::{Parse, SyntaxKind, TextRange, TextSize};

use crate::builtins::is_order;
use crate::settings::Settings;
use crate::tree::functions_touching;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HintKind {
    /// A binding's class. It is shown before the name, where a qualifier would stand.
    Class,
    /// A note on the kernel of a reduction. It is shown after the call, or after the right operand of `@`.
    Kernel,
}

pub struct Hint {
    pub offset: TextSize,
    pub kind: HintKind,
    pub label: String,
    /// The tooltip, in plain text.
    pub tooltip: String,
}

/// The hints inside `range`, in written order.
pub fn hints(db: &Database, file: File, range: TextRange, settings: &Settings) -> Vec<Hint> {
    let mut hints: Vec<Hint> = Vec::new();
    for (function, start) in functions_touching(db, file, range) {
        if settings.class_hints {
            let locals = source_map(db, function).locals.iter().zip(local_classes(db, function));
            hints.extend(locals.filter_map(|(local, class)| class_hint(local, class?, start)));
        }
        if settings.kernel_hints {
            for own in own_kernels(db, function) {
                if let Some(hint) = kernel_hint(file.parse(db), own.name, own.kernel, own.is_healed) {
                    hints.push(hint);
                }
            }
        }
    }
    hints.retain(|hint| range.contains_inclusive(hint.offset));
    hints.sort_by_key(|hint| hint.offset);
    hints
}

fn class_hint(local: &Local, class: Class, function_start: TextSize) -> Option<Hint> {
    let is_binding = matches!(local.kind, LocalKind::Binding | LocalKind::StepBinding);
    // The hint looks like a class that could be written, and a table takes none.
    (is_binding && local.written_class.is_none() && !local.layout.is_table()).then(|| Hint {
        offset: function_start + local.range.start(),
        kind: HintKind::Class,
        label: class.name().to_owned(),
        tooltip: format!("{class}: {}.", class.promise()),
    })
}

fn kernel_hint(parse: &Parse, name: TextRange, kernel: Kernel, is_healed: bool) -> Option<Hint> {
    let label = match (is_healed, kernel.is_serial()) {
        (true, true) => format!("healed to {}, serial", kernel.class()),
        (true, false) => format!("healed to {}", kernel.class()),
        (false, true) => "serial".to_owned(),
        (false, false) => return None,
    };
    Some(Hint {
        offset: kernel_hint_offset(parse, name)?,
        kind: HintKind::Kernel,
        label,
        tooltip: format!("Runs as {} ({}).", kernel.name(), kernel.obligation()),
    })
}

/// Where the reduction that is named at `name` ends. There is no hint where its `order:` says it all.
fn kernel_hint_offset(parse: &Parse, name: TextRange) -> Option<TextSize> {
    let token = parse.token_at(name.start())?;
    if token.kind() == SyntaxKind::MatMul {
        let mut following =
            std::iter::successors(token.next_sibling_or_token(), |it| it.next_sibling_or_token());
        return Some(following.find_map(|element| element.into_node())?.text_range().end());
    }
    let call = ast::Call::cast(token.parent()?)?;
    let is_written = call.args().any(|argument| is_order(&argument));
    (!is_written).then(|| call.range().end())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Fixture, in_main};

    /// These lines of `main`, with their hints in angle brackets.
    fn hinted(lines: &str, settings: &Settings) -> String {
        let Fixture { db, file, cursor } = Fixture::new(&in_main(&format!("$0{lines}")));
        let mut shown = lines.to_owned();
        for hint in hints(&db, file, TextRange::at(cursor, TextSize::of(lines)), settings).iter().rev() {
            shown.insert_str((hint.offset - cursor).into(), &format!("‹{}›", hint.label));
        }
        shown
    }

    #[test]
    fn only_what_is_not_written_is_hinted() {
        for expected in [
            "‹approx›s := sum(x)\nreturn s",
            "‹replay›s := sum(x)‹healed to replay›\nreplay t := s * 2\nreturn t",
            "‹exact›s := mean(x)‹healed to exact, serial›\nexact t := s * 2\nreturn t",
            "exact s := sum(x)‹serial› + fsum(x)\nreturn s",
            "‹exact›s := sum(x, order: oracle)\nreplay t := sum(x)\nreturn s + t",
            "@bless ‹exact›d := source(count: 4)\nreturn sum(d)",
            "return iterate(times: 2, from: 0, with: (c, t) => { ‹approx›n := c + sum(x) return n })",
            "t := table(file: \"a.csv\")\n‹exact›p := t.price\nreturn p",
            "a := x *\nb := a\nreturn b",
        ] {
            let lines: String = expected.split(['‹', '›']).step_by(2).collect();
            assert_eq!(hinted(&lines, &Settings::default()), expected);
        }
    }

    #[test]
    fn each_kind_can_be_turned_off() {
        let lines = "s := sum(x)\nreplay t := s return t";
        let without_classes = Settings { class_hints: false, ..Settings::default() };
        assert_eq!(hinted(lines, &without_classes), lines.replace("(x)", "(x)‹healed to replay›"));
        let without_kernels = Settings { kernel_hints: false, ..Settings::default() };
        assert_eq!(hinted(lines, &without_kernels), format!("‹replay›{lines}"));
    }
}
