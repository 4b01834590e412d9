//! A diagnostic for a person: the demand first, then each link of the chain in order, each on its source line.

use anstyle::Style;
use ariadne::Color;
use lanekeeper_analysis::{Code, Diagnostic, LinkRole, Severity};
use lanekeeper_lattice::graph::Site;
use lanekeeper_plan::entry::Entry;

use super::drawing::{Heading, Painter};
use super::excerpt::SourceAnnotation;
use super::{CheckedFile, Seen, severity_name};
use crate::console::{Console, printable, uncapitalised};

const BOLD: Style = Style::new().bold();

/// Prints the diagnostics that have not been shown yet.
pub(crate) fn print(checked: &CheckedFile, seen: &mut Seen, console: &mut Console) {
    for message in messages(checked, seen) {
        console.message(message);
    }
}

/// Draws the diagnostics that have not been shown yet, and says how many are past the cap.
pub(crate) fn messages(checked: &CheckedFile, seen: &mut Seen) -> Vec<String> {
    let mut messages = Vec::new();
    let mut painter = Painter::new(checked);
    for diagnostic in checked.unseen(seen) {
        let heading = Heading {
            kind: format!("{}[{}]", severity_name(diagnostic.severity()), diagnostic.code.name()),
            colour: severity_colour(diagnostic.severity()),
            message: format!("{BOLD}{}{BOLD:#}", printable(&diagnostic.message)),
        };
        messages.push(painter.draw(heading, annotations(diagnostic), diagnostic.help.as_deref()));
    }
    messages.extend(checked.omissions());
    messages
}

/// Points at the operation that failed, then at the calls that led to it.
pub(crate) fn failed_run(checked: &CheckedFile, entry: &Entry, site: Site, message: &str) -> String {
    const MAX_CALLS: usize = 8;
    let lines: Vec<_> = message.lines().map(printable).collect();
    let heading = Heading {
        kind: "error".to_owned(),
        colour: Color::Red,
        message: format!("{BOLD}{}{BOLD:#}", lines.join("\n")),
    };
    let mut annotations = Vec::new();
    for location in entry.locations_out_from(site).take(1 + MAX_CALLS) {
        let span = checked.inputs.span(&location);
        annotations.push(if annotations.is_empty() {
            SourceAnnotation { span, message: "the run fails here".to_owned(), colour: Color::Red }
        } else {
            SourceAnnotation { span, message: "in this call".to_owned(), colour: Color::Blue }
        });
    }
    Painter::new(checked).draw(heading, annotations, None)
}

/// The path to the origin is numbered, since it jumps about the file. What follows the origin is not on it.
fn annotations(diagnostic: &Diagnostic) -> Vec<SourceAnnotation> {
    let mut annotations = vec![SourceAnnotation {
        span: diagnostic.span,
        message: subject_message(diagnostic),
        colour: severity_colour(diagnostic.severity()),
    }];
    let origin = diagnostic.chain.iter().position(|link| link.role == LinkRole::Origin);
    let path_length = origin.map_or(0, |origin| origin + 1);
    for (number, link) in (1..).zip(&diagnostic.chain) {
        let is_numbered = path_length > 1 && number <= path_length;
        let message = if is_numbered { format!("{number}. {}", link.message) } else { link.message.clone() };
        annotations.push(SourceAnnotation { span: link.span, message, colour: role_colour(link.role) });
    }
    annotations
}

/// What the arrow at the diagnostic's own span says.
fn subject_message(diagnostic: &Diagnostic) -> String {
    match (diagnostic.demanded, diagnostic.code) {
        (_, Code::UnstableOrder) => "the order matters here".to_owned(),
        (Some(demanded), _) => format!("{demanded} is demanded here"),
        (None, Code::UnstableDecision) => "the decision is made here".to_owned(),
        (None, Code::InvalidText) => "the first such byte".to_owned(),
        (None, code) => uncapitalised(code.summary()),
    }
}

fn severity_colour(severity: Severity) -> Color {
    match severity {
        Severity::Error => Color::Red,
        Severity::Warning => Color::Yellow,
    }
}

fn role_colour(role: LinkRole) -> Color {
    match role {
        LinkRole::Origin | LinkRole::OtherOrigin => Color::Magenta,
        LinkRole::Escape | LinkRole::Barrier | LinkRole::SameValue => Color::Cyan,
        LinkRole::Step | LinkRole::Call | LinkRole::Argument | LinkRole::Elided | LinkRole::Declaration => {
            Color::Blue
        }
    }
}
