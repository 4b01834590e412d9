//! Lowers calls of builtins.

use std::path::Path;

use lanekeeper_base::source::{FileSource, ReadAs};
use lanekeeper_lattice::body::Instruction;
use lanekeeper_lattice::operation::{Arrangement, Op};
use lanekeeper_lattice::signature::Layout;
use lanekeeper_syntax::ast::{self, AstNode};
use lanekeeper_syntax::{SyntaxToken, TextRange};

use super::arguments::{MatchedArguments, called_builtin, date, number};
use super::lower::Lowering;
use super::{Problem, columnwise};
use crate::catalogue::{Meaning, Takes};

impl Lowering<'_> {
    pub(super) fn builtin_call(&mut self, name: &SyntaxToken, written: &[ast::Arg]) -> Layout {
        let range = name.text_range();
        let builtin =
            called_builtin(name.text(), written).expect("the caller found the name in the catalogue");
        let lowered = MatchedArguments::matching(builtin, range, written).and_then(|arguments| {
            arguments.check_kinds()?;
            self.matched_call(&arguments, range)
        });
        lowered.unwrap_or_else(|problem| {
            self.report(problem);
            self.failed_call(written, range)
        })
    }

    /// Lowers a call whose arguments fit its builtin. It emits nothing if it fails.
    fn matched_call(&mut self, arguments: &MatchedArguments, range: TextRange) -> Result<Layout, Problem> {
        let arity = arguments.operands().count();
        let folder = self.file.path(self.db).parent().unwrap_or(Path::new(""));
        // Only `beside` and `key` take more than a few operands, and they have instructions of their own.
        let apply = |op| Instruction::Apply(op, arity as u8);
        let instruction = match arguments.builtin.meaning {
            Meaning::Iterate => return Ok(self.iterate(arguments, range)),
            Meaning::Accumulate => return Ok(self.accumulate(arguments, range)),
            Meaning::Map(op) => apply(Op::Map(op)),
            Meaning::Generate(generator) => apply(Op::Generate(generator)),
            Meaning::Columnwise(function) => {
                Instruction::Columnwise(columnwise::describe_call(function, arguments, range)?)
            }
            Meaning::Product => Instruction::Product { written: arguments.order() },
            Meaning::Arrange(Arrangement::Beside) => Instruction::Beside(arity as u32),
            Meaning::Arrange(Arrangement::Windows) if arguments.named("fill").is_none() => {
                Instruction::WindowsWithoutFill
            }
            Meaning::Arrange(arrangement) => apply(Op::Arrange(arrangement)),
            Meaning::Solve => apply(Op::Solve),
            Meaning::Len => apply(Op::Len),
            Meaning::Width => apply(Op::Width),
            Meaning::Groups => Instruction::Groups,
            Meaning::Key => Instruction::Key(arity as u32),
            Meaning::Lookup => Instruction::Lookup {
                has_key: arguments.is_keyed(),
                has_fill: arguments.named("fill").is_some(),
            },
            Meaning::Date => {
                let days = arguments.given().find_map(|(_, text)| date(text)).expect("its kind was checked");
                apply(Op::Constant(days.to_bits()))
            }
            Meaning::Table => {
                let source = FileSource { read_as: ReadAs::Field, ..arguments.file_source(folder, range)? };
                return Ok(self.table(source, range));
            }
            Meaning::CountedSource => Instruction::CountedSource,
            Meaning::FileSource => {
                self.body.files.push(arguments.file_source(folder, range)?);
                Instruction::FileSource(self.body.files.len() as u32 - 1)
            }
        };
        self.push_operands(arguments, range);
        self.emit(instruction, range);
        Ok(Layout::Value)
    }

    fn push_operands(&mut self, arguments: &MatchedArguments, range: TextRange) {
        for (parameter, argument) in arguments.operands() {
            if parameter.takes == Takes::Size
                && let Some(size) = number(argument)
            {
                self.apply(Op::LiteralSize(size.to_bits()), 0, argument.range());
            } else {
                self.value(argument.value(), range);
            }
        }
    }
}
