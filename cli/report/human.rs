//! A diagnostic for a person: the demand first, then each link of the chain in order, each on its source line.

use anstyle::{AnsiColor, Style};
use ariadne::Color;
use lanekeeper_analysis::{Code, Diagnostic, Role, Severity, Span};
use lanekeeper_lattice::graph::Site;
use lanekeeper_plan::entry::Entry;

use super::excerpt::{Excerpt, Mark};
use super::{CheckedFile, Seen, severity_name};
use crate::console::{Console, ERROR, WARNING, printable, uncapitalised};

const FRAME: Style = Style::new().dimmed();
const MESSAGE: Style = Style::new().bold();
const HELP: Style = AnsiColor::Green.on_default().bold();

pub(crate) fn print(checked: &CheckedFile, seen: &mut Seen, console: &mut Console) {
    for diagnostic in checked.unseen(seen) {
        console.message(render(checked, diagnostic));
    }
    checked.omissions().for_each(|omission| console.message(omission));
}

fn render(checked: &CheckedFile, diagnostic: &Diagnostic) -> String {
    let style = if diagnostic.severity() == Severity::Error { ERROR } else { WARNING };
    let (severity, code) = (severity_name(diagnostic.severity()), diagnostic.code.name());
    let heading = format!(
        "{style}{severity}[{code}]{style:#}: {MESSAGE}{}{MESSAGE:#}\n",
        printable(&diagnostic.message)
    );
    framed(checked, heading, marks(diagnostic), diagnostic.help.as_deref())
}

/// Marks the operation that failed, then the calls that led to it.
pub(crate) fn failed_run(checked: &CheckedFile, entry: &Entry, site: Site, message: &str) -> String {
    const MAX_CALLS: usize = 8;
    let lines: Vec<_> = message.lines().map(printable).collect();
    let heading = format!("{ERROR}error{ERROR:#}: {MESSAGE}{}{MESSAGE:#}\n", lines.join("\n"));
    let mark = |(depth, span): (usize, Span)| match depth {
        0 => Mark { span, message: "the run fails here".to_owned(), colour: Color::Red },
        _ => Mark { span, message: "in this call".to_owned(), colour: Color::Blue },
    };
    let marks = entry
        .locations_out_from(site)
        .map(|location| checked.inputs.span(&location))
        .enumerate()
        .take(1 + MAX_CALLS)
        .map(mark);
    framed(checked, heading, marks.collect(), None)
}

/// The first mark is the place that the heading is about.
fn framed(checked: &CheckedFile, heading: String, marks: Vec<Mark>, help: Option<&str>) -> String {
    let span = marks[0].span;
    let place = checked.place(span);
    if checked.inputs.text(span.file).trim_start_matches('\u{feff}').trim().is_empty() {
        return format!("{heading}   {FRAME}─[{FRAME:#} {place} {FRAME}]{FRAME:#}\n");
    }

    let excerpts = Excerpt::group(checked.db(), marks);
    let width = excerpts.iter().map(|excerpt| excerpt.line.to_string().len()).max().unwrap_or_default();
    let row = |number: &str, text: &str| format!("{FRAME} {number:>width$} │{FRAME:#}{text}\n");
    let title = |corner: char, place: &str| {
        format!("{FRAME} {:width$} {corner}─[{FRAME:#} {place} {FRAME}]{FRAME:#}\n", "")
    };

    let mut text = heading + &title('╭', &place) + &row("", "");
    let mut file = span.file;
    for excerpt in &excerpts {
        if excerpt.first_span().file != file {
            file = excerpt.first_span().file;
            text += &(row("", "") + &title('├', &checked.place(excerpt.first_span())) + &row("", ""));
        }
        let mut number = excerpt.line.to_string();
        for drawn in excerpt.draw() {
            text += &row(&std::mem::take(&mut number), &drawn);
        }
    }
    if let Some(help) = help {
        text += &(row("", "") + &row("", &format!(" {HELP}help{HELP:#}: {}", printable(help))));
    }
    text + &format!("{FRAME}{}╯{FRAME:#}\n", "─".repeat(width + 2))
}

/// The path to the origin is numbered, since it jumps about the file. What follows the origin is not on it.
fn marks(diagnostic: &Diagnostic) -> Vec<Mark> {
    let message = match (diagnostic.demanded, diagnostic.code) {
        (Some(demanded), _) => format!("{demanded} is demanded here"),
        (None, Code::UnstableDecision) => "the decision is made here".to_owned(),
        (None, Code::InvalidText) => "the first such byte".to_owned(),
        (None, code) => uncapitalised(code.summary()),
    };
    let colour = if diagnostic.severity() == Severity::Error { Color::Red } else { Color::Yellow };
    let mut marks = vec![Mark { span: diagnostic.span, message, colour }];
    let path_length =
        diagnostic.chain.iter().position(|link| link.role == Role::Origin).map_or(0, |origin| origin + 1);
    for (number, link) in (1..).zip(&diagnostic.chain) {
        let is_numbered = path_length > 1 && number <= path_length;
        let message = if is_numbered { format!("{number}. {}", link.message) } else { link.message.clone() };
        let colour = match link.role {
            Role::Origin | Role::OtherOrigin => Color::Magenta,
            Role::Escape | Role::Barrier => Color::Cyan,
            Role::Step | Role::Call | Role::Argument | Role::Elided | Role::Declaration => Color::Blue,
        };
        marks.push(Mark { span: link.span, message, colour });
    }
    marks
}
