//! `lane bless`: writes today's checksum on each source and table that a demand needs.

use std::path::PathBuf;

use anstyle::Style;
use lanekeeper_analysis::{
    CannotBless, Edit, File, Fix, MAX_SOURCE_BYTES, SourceToBless, Verdict, apply_edits, check,
    sources_to_bless,
};
use lanekeeper_backend::Control;
use lanekeeper_backend::checksum::{ChecksumError, Today};
use lanekeeper_base::checksum::Checksum;
use lanekeeper_base::source::Data;
use lanekeeper_base::spelling::counted;
use lanekeeper_ide::reports::command_to_accept;
use lanekeeper_syntax::{Parse, format};

use crate::console::{Console, ERROR, WARNING, printable};
use crate::inputs::Inputs;
use crate::report::{CheckedFile, Seen, human};
use crate::running::with_progress;
use crate::status::{CommandOutcome, Status};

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
#[derive(Debug, thiserror::Error)]
enum Obstacle {
    #[error("this key's checksum does not cover its labels; to add them, run `{command}`")]
    LabelsNotCovered { command: String },
    #[error("this source cannot be given a checksum: {0}")]
    NotBlessable(CannotBless),
    #[error("this source has no checksum, and imports are not edited; run `lane bless {import}`")]
    InImport { import: String },
    #[error(
        "the data has changed: it was blessed as {blessed} and is now {current}; to accept it, run `{command}`"
    )]
    Changed { blessed: Checksum, current: Checksum, command: String },
    #[error(transparent)]
    Unreadable(#[from] ChecksumError),
}

/// How much an obstacle matters, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Gravity {
    /// The checksum is right, but of a form that covers less than it could.
    Note,
    /// No run fails because of the obstacle.
    Warning,
    Error,
}

impl Obstacle {
    fn gravity(&self) -> Gravity {
        match self {
            Self::LabelsNotCovered { .. } => Gravity::Note,
            Self::NotBlessable(_) | Self::InImport { .. } => Gravity::Warning,
            Self::Changed { .. } | Self::Unreadable(_) => Gravity::Error,
        }
    }

    fn report(&self, label: &str, line: u32, console: &mut Console) {
        let (style, name) = match self.gravity() {
            Gravity::Note => (Style::new(), "note"),
            Gravity::Warning => (WARNING, "warning"),
            Gravity::Error => (ERROR, "error"),
        };
        console.message(format_args!(
            "{style}{name}{style:#}: {label}:{line}: {}",
            printable(&self.to_string())
        ));
    }
}

pub(crate) fn run(arguments: Arguments, console: &mut Console) -> CommandOutcome {
    let inputs = Inputs::new();
    let file = inputs.load_one(&arguments.file, console)?;
    if inputs.is_standard_input(file) {
        return Err(console.error("`lane bless` edits a file, so it cannot read standard input"));
    }
    if check(&inputs.db, file).verdict == Verdict::Malformed {
        return Ok(report_what_is_left(inputs, file, console));
    }

    let sources = sources_to_bless(&inputs.db, file);
    let control = Control::default();
    let (outcomes, warnings) = with_progress(&control, || {
        let all_data = sources.iter().filter_map(|source| source.fix.as_ref().ok().map(data_of));
        let today = Today::read(all_data, arguments.world, &control);
        let mut outcomes = Vec::new();
        for source in sources {
            let span = source.span;
            let import = (span.file != file).then(|| inputs.label(span.file, file));
            outcomes.push((span, blessing(source, import.as_deref(), &today, &arguments)));
        }
        (outcomes, today.warnings)
    });
    console.warn_of_data(&warnings);

    let mut blessings: Vec<Vec<Edit>> = Vec::new();
    let mut worst = Gravity::Note;
    for (span, outcome) in outcomes {
        match outcome {
            Ok(Some(edits)) => blessings.push(edits),
            Ok(None) => {}
            Err(obstacle) => {
                obstacle.report(&inputs.label(span.file, file), span.start(&inputs.db).line, console);
                worst = worst.max(obstacle.gravity());
            }
        }
    }

    if !blessings.is_empty() {
        save_blessed(inputs, file, &blessings, console)?;
    } else if worst == Gravity::Note {
        console.message("nothing to bless");
    }
    let status = if worst == Gravity::Error { Status::RunFailed } else { Status::Fine };
    Ok(status.max(report_what_is_left(inputs, file, console)))
}

/// Applies the edits of each blessed source, on the disk and in the database.
fn save_blessed(
    inputs: &mut Inputs,
    file: File,
    blessings: &[Vec<Edit>],
    console: &mut Console,
) -> CommandOutcome<()> {
    let label = inputs.label(file, file);
    let mut text = apply_edits(&inputs.db, file, &blessings.concat());
    // A checksum or a moved source can change where lines break.
    let was_formatted = format(file.parse(&inputs.db)).is_some_and(|old| old == inputs.text(file));
    if was_formatted && let Some(formatted) = format(&Parse::new(text.clone())) {
        text = formatted;
    }
    if text.len() > MAX_SOURCE_BYTES {
        return Err(console.error(format_args!("blessing {label} would take it past 16 MiB")));
    }
    inputs.save(file, inputs.text(file), &text, console)?;
    console.message(format_args!("blessed {} in {label}", counted(blessings.len(), "source")));
    inputs.set_text(file, text.into_bytes());
    Ok(())
}

/// The edits that a source needs, if any. `import` names its file, if that is not the one to edit.
fn blessing(
    source: SourceToBless,
    import: Option<&str>,
    today: &Today,
    arguments: &Arguments,
) -> Result<Option<Vec<Edit>>, Obstacle> {
    let mut fix = source.fix.map_err(Obstacle::NotBlessable)?;
    let data = data_of(&fix);
    let current = || today.checksum(data);
    let program = arguments.file.to_string_lossy();
    let command = command_to_accept(import.unwrap_or(&program), arguments.world);
    let may_replace = arguments.update && import.is_none();
    if let Some(present) = source.present {
        let is_current = today.matches(data, present)?;
        let lacks_labels = matches!(data, Data::File(file) if file.is_key()) && !present.covers_labels();
        if is_current && !lacks_labels {
            return Ok(None);
        }
        if is_current && !may_replace {
            return Err(Obstacle::LabelsNotCovered { command });
        }
        if !may_replace {
            return Err(Obstacle::Changed { blessed: present, current: current()?, command });
        }
    } else if let Some(import) = import {
        return Err(Obstacle::InImport { import: import.to_owned() });
    }
    fix.fill_in(&[current()?]);
    Ok(Some(fix.edits))
}

/// The data whose checksum a source's fix waits for.
fn data_of(fix: &Fix) -> &Data {
    &fix.needs_checksums[0].data
}

fn report_what_is_left(inputs: &Inputs, file: File, console: &mut Console) -> Status {
    let checked = CheckedFile::new(inputs, file);
    if checked.report.verdict != Verdict::Accepted {
        human::print(&checked, &mut Seen::default(), console);
        console.message(checked.summary(true));
    }
    checked.report.verdict.into()
}
