//! `lane bless`: writes today's checksum on each source that a demand needs.

use std::path::PathBuf;

use anstyle::Style;
use lanekeeper_analysis::{Edit, File, SOURCE_BYTES, SourceToBless, Verdict, apply_edits, sources_to_bless};
use lanekeeper_backend::checksum::{self, Today};
use lanekeeper_base::source::Data;
use lanekeeper_base::spelling::counted;
use lanekeeper_syntax::{Parse, format};

use crate::console::{Console, ERROR, WARNING, printable};
use crate::inputs::Inputs;
use crate::report::{CheckedFile, Seen, human};
use crate::status::{Outcome, Status};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The program to edit; its imports are left as they are
    file: PathBuf,
    /// Also replace checksums that the data no longer has, and a key's that does not cover its labels
    #[arg(long)]
    update: bool,
    /// The seed of `source(count:)`
    #[arg(long, default_value_t = 1, value_name = "N")]
    world: u64,
}

/// Why a source is left without today's checksum.
enum Obstacle {
    /// Its checksum is right, but of a form that covers less than it could.
    Note(String),
    /// No run fails for it.
    Warning(String),
    Error(String),
}

pub(crate) fn run(arguments: Arguments, console: &mut Console) -> Outcome {
    let inputs = Inputs::new();
    let file = inputs.load_one(&arguments.file, console)?;
    if inputs.is_standard_input(file) {
        return Err(console.error("`lane bless` edits a file, so it cannot read standard input"));
    }
    if lanekeeper_analysis::check(&inputs.db, file).verdict == Verdict::Malformed {
        return Ok(report_what_is_left(inputs, file, console));
    }

    let (mut status, mut is_hindered) = (Status::Fine, false);
    let mut blessings: Vec<Vec<Edit>> = Vec::new();
    let sources = sources_to_bless(&inputs.db, file);
    let all_data = sources.iter().filter_map(|source| source.fix.as_ref().ok()?.needs_checksum.as_ref());
    let today = Today::read(all_data, arguments.world);
    console.warn_of_data(&today.warnings);
    for source in sources {
        let (span, label) = (source.span, inputs.label(source.span.file, file));
        let import = (span.file != file).then_some(label.as_str());
        let blessing = blessing(source, import, &today, &arguments);
        let is_note = matches!(blessing, Err(Obstacle::Note(_)));
        let (style, severity, cause) = match blessing {
            Ok(edits) => {
                blessings.extend(edits);
                continue;
            }
            Err(Obstacle::Note(cause)) => (Style::new(), "note", cause),
            Err(Obstacle::Warning(cause)) => (WARNING, "warning", cause),
            Err(Obstacle::Error(cause)) => {
                status = Status::RunFailed;
                (ERROR, "error", cause)
            }
        };
        is_hindered |= !is_note;
        let line = span.file.parse(&inputs.db).lines().line_column(span.range.start()).line;
        console.message(format_args!("{style}{severity}{style:#}: {label}:{line}: {}", printable(&cause)));
    }

    if !blessings.is_empty() {
        let (label, text) = (inputs.label(file, file), apply_edits(&inputs.db, file, &blessings.concat()));
        // A checksum or a moved source can change where lines break.
        let was_formatted = format(file.parse(&inputs.db)).is_some_and(|old| old == inputs.text(file));
        let text = was_formatted.then(|| format(&Parse::new(text.clone()))).flatten().unwrap_or(text);
        if text.len() > SOURCE_BYTES {
            return Err(console.error(format_args!("blessing {label} would take it past 16 MiB")));
        }
        inputs.save(file, inputs.text(file), &text, console)?;
        console.message(format_args!("blessed {} in {label}", counted(blessings.len(), "source")));
        inputs.set_text(file, text.into_bytes());
    } else if !is_hindered {
        console.message("nothing to bless");
    }
    Ok(status.max(report_what_is_left(inputs, file, console)))
}

/// The edits that a source needs, if any. `import` names its file, if that is not the one to edit.
fn blessing(
    source: SourceToBless,
    import: Option<&str>,
    today: &Today,
    arguments: &Arguments,
) -> Result<Option<Vec<Edit>>, Obstacle> {
    let mut fix = source
        .fix
        .map_err(|why| Obstacle::Warning(format!("this source cannot be given a checksum: {why}")))?;
    let data = fix.needs_checksum.as_ref().expect("a source's fix waits for its checksum");
    let current = || today.checksum(data).map_err(Obstacle::Error);
    let program = arguments.file.to_string_lossy();
    let command = checksum::command_to_accept(import.unwrap_or(&program), arguments.world);
    let may_replace = arguments.update && import.is_none();
    if let Some(present) = source.present {
        let is_current = today.matches(data, present).map_err(Obstacle::Error)?;
        let lacks_labels = matches!(data, Data::File(file) if file.as_key) && !present.covers_labels();
        if is_current && !lacks_labels {
            return Ok(None);
        }
        if is_current && !may_replace {
            return Err(Obstacle::Note(format!(
                "this key's checksum does not cover its labels; to add them, run `{command}`"
            )));
        }
        if !may_replace {
            return Err(Obstacle::Error(format!(
                "the data has changed: it was blessed as {present} and is now {}; to accept it, run `{command}`",
                current()?
            )));
        }
    } else if let Some(import) = import {
        return Err(Obstacle::Warning(format!(
            "this source has no checksum, and imports are not edited; run `lane bless {import}`"
        )));
    }
    fix.fill_in(current()?);
    Ok(Some(fix.edits))
}

fn report_what_is_left(inputs: &Inputs, file: File, console: &mut Console) -> Status {
    let checked = CheckedFile::new(inputs, file);
    if checked.report.verdict != Verdict::Accepted {
        human::print(&checked, &mut Seen::default(), console);
        console.message(checked.summary(true));
    }
    checked.report.verdict.into()
}
