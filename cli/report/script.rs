//! An output of a script that moved, drawn as a diagnostic: the demand, then the origin.

use anstyle::Style;
use ariadne::Color;
use lanekeeper_analysis::{File, Report, Span};
use lanekeeper_base::lines::{ColumnRule, EditorPosition, PositionEncoding};
use lanekeeper_ide::reports::ScriptReport;
use lanekeeper_ide::scripts::{Place, Promise, ScriptOutput};
use lanekeeper_syntax::TextRange;

use super::CheckedFile;
use super::drawing::{Heading, Painter};
use super::excerpt::SourceAnnotation;
use crate::console::{Console, printable, uncapitalised};
use crate::inputs::Inputs;

const BOLD: Style = Style::new().bold();

pub(crate) fn print(report: &ScriptReport, console: &mut Console) {
    let inputs = Inputs::new();
    for output in report.moved() {
        let mut annotations = Vec::new();
        for (place, message, colour) in marks(output) {
            // The text of the report names the place all the same.
            let path = report.shown_path(&place.path);
            if path.is_file()
                && let Ok(file) = inputs.load_python(path, console)
                && file.defect(&inputs.db).is_none()
            {
                annotations.push(SourceAnnotation { span: span(inputs, file, place), message, colour });
            }
        }
        if let Some(first) = annotations.first() {
            let unchecked = CheckedFile { inputs, file: first.span.file, report: Report::new(Vec::new(), 0) };
            let message =
                format!("{BOLD}{}{BOLD:#}", printable(&uncapitalised(&ScriptReport::headline(output))));
            let heading = Heading { kind: "error".to_owned(), colour: Color::Red, message };
            console.message(Painter::new(&unchecked).draw(heading, annotations, None));
        }
    }
}

fn marks(output: &ScriptOutput) -> Vec<(&Place, String, Color)> {
    let mut marks = Vec::new();
    if let Some(place) = &output.place {
        let verb = if output.promise == Promise::Assume { "assumed" } else { "demanded" };
        marks.push((place, format!("replay is {verb} here"), Color::Red));
    }
    if let (Some(origin), Some(movement)) = (&output.origin, &output.movement) {
        let subject = if origin.is_inferred { "this is most likely" } else { "this is" };
        let message = format!("{subject} the first result to differ {}", movement.change);
        marks.push((&origin.expression, message, Color::Magenta));
    }
    marks
}

fn span(inputs: &Inputs, file: File, place: &Place) -> Span {
    let rule = ColumnRule { encoding: PositionEncoding::Utf32, counts_byte_order_mark: false };
    let offset = |column: u32| {
        let position =
            EditorPosition { line: place.line.saturating_sub(1), column: column.saturating_sub(1) };
        file.lines(&inputs.db).offset(position, rule)
    };
    Span { file, range: TextRange::new(offset(place.column), offset(place.end_column.max(place.column))) }
}
