//! What `lane verify` and the editor's Verify command report of a Python script.

use std::io::{self, Write};
use std::path::Path;

use lanekeeper_backend::golden::{Comparison, GoldenAction, GoldenOutcome, Mismatch};
use lanekeeper_backend::verify::Conclusion;
use lanekeeper_base::spelling::{counted, list};
use lanekeeper_python_verify::{
    HASH_SUFFIX, Place, Promise, ScriptFailure, ScriptOutput, ScriptVerification, Unvaried,
};
use serde_json::{Value, json};

use super::verify_golden;

pub struct ScriptReport<'a> {
    pub verification: &'a ScriptVerification,
}

impl ScriptReport<'_> {
    pub fn conclusion(&self) -> Conclusion {
        if self.moved().next().is_some()
            || self.verification.golden.as_ref().is_some_and(GoldenOutcome::differs)
        {
            Conclusion::Differs
        } else if self.verification.failures.is_empty() {
            Conclusion::Verified
        } else {
            Conclusion::Failed
        }
    }

    pub fn moved(&self) -> impl Iterator<Item = &ScriptOutput> {
        self.verification.outputs.iter().filter(|output| output.patterns > 1)
    }

    /// The verdict in one line.
    pub fn summary(&self) -> String {
        let ScriptVerification { runs, outputs, failures, .. } = self.verification;
        let moved = self.moved().count();
        let runs = counted(runs, "run");
        let result = match self.conclusion() {
            Conclusion::Verified => {
                format!("{} kept the same bits in {runs}", counted(outputs.len(), "output"))
            }
            Conclusion::Failed => format!("{} after {runs}", counted(failures.len(), "error")),
            Conclusion::Differs if moved == 0 => format!("{runs} agree, but not with the golden file"),
            Conclusion::Differs => format!("{moved} of {} moved in {runs}", counted(outputs.len(), "output")),
        };
        format!("{}: {result}", self.verdict())
    }

    /// What happened to an output that moved, as a sentence without its full stop.
    pub fn headline(output: &ScriptOutput) -> String {
        let subject = match output.promise {
            Promise::Printed => "What the script prints".to_owned(),
            Promise::Assume => format!("`{}`, which is assumed to be replay,", output.name),
            Promise::Replay | Promise::ReplaySameCpu => format!("`{}`", output.name),
        };
        let causes = list(output.causes.iter().map(|cause| cause.name()), "and");
        format!("{subject} moved by {causes}, with {}", counted(output.patterns, "pattern"))
    }

    /// A path below the folder in which the script ran is shown from there.
    pub fn shown_path<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.verification.working_folder).unwrap_or(path)
    }

    pub fn write_human(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut lines = Vec::new();
        for output in self.moved() {
            self.describe_move(output, &mut lines);
        }
        for failure in &self.verification.failures {
            let (place, message) = failure_words(failure);
            lines.push(format!("{}{message}", self.prefix(place)));
            if let ScriptFailure::Exit { command, last_errors, .. } = failure {
                lines.push(format!("  {command}"));
                lines.extend(last_errors.lines().map(|line| format!("  | {line}")));
            }
            lines.push(String::new());
        }
        lines.extend(self.notes());
        if let Some(golden) = &self.verification.golden {
            describe_golden(golden, &mut lines);
        }
        lines.push(self.summary());
        for line in lines {
            // Names and errors come from the script, and must not steer the terminal. An argument may hold a line end.
            writeln!(
                out,
                "{}",
                line.replace(|it: char| it.is_control() && !"\n\t".contains(it), "\u{fffd}")
            )?;
        }
        Ok(())
    }

    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let ScriptVerification { runs, outputs, failures, golden, .. } = self.verification;
        let report = json!({
            "verdict": self.verdict(),
            "runs": runs,
            "outputs": outputs.iter().map(|output| self.output_json(output)).collect::<Value>(),
            "failures": failures.iter().map(|failure| self.failure_json(failure)).collect::<Value>(),
            "notes": self.notes(),
            "golden": golden.as_ref().map(golden_json),
        });
        writeln!(out, "{report}")
    }

    fn verdict(&self) -> &'static str {
        match self.conclusion() {
            Conclusion::Verified => "verified",
            Conclusion::Failed => "failed",
            Conclusion::Differs => "differs",
        }
    }

    fn place(&self, place: &Place) -> String {
        format!("{}:{}:{}", self.shown_path(&place.path).display(), place.line, place.column)
    }

    fn prefix(&self, place: Option<&Place>) -> String {
        place.map(|place| format!("{}: ", self.place(place))).unwrap_or_default()
    }

    fn describe_move(&self, output: &ScriptOutput, lines: &mut Vec<String>) {
        lines.push(format!("{}{}.", self.prefix(output.place.as_ref()), Self::headline(output)));
        lines.push(match &output.origin {
            Some(origin) if origin.is_inferred => format!(
                "The runs part in a loop that is too long to trace whole, most likely at {}.",
                self.place(&origin.statement)
            ),
            Some(origin) => {
                format!("The first difference that reaches it is at {}.", self.place(&origin.statement))
            }
            None => "The traced runs did not show where the difference starts.".to_owned(),
        });
        if let Some(movement) = &output.movement {
            lines.push(format!("It differs {}:", movement.change));
            lines.extend(movement.commands.iter().map(|command| format!("  {command}")));
        }
        lines.push(String::new());
    }

    fn notes(&self) -> Vec<String> {
        let mut notes: Vec<String> = self.verification.unvaried.iter().map(unvaried_words).collect();
        for name in &self.verification.untested_assumptions {
            notes.push(format!(
                "The assumption on `{name}` was not tested: it never ran, or cannot be compared."
            ));
        }
        if let [only] = &self.verification.outputs[..]
            && only.promise == Promise::Printed
            && only.evaluations == 0
            && only.patterns == 1
        {
            notes.push(
                "The script has no demand and prints nothing, so there was nothing to compare.".to_owned(),
            );
        }
        notes
    }

    fn place_json(&self, place: &Place) -> Value {
        json!({"path": self.shown_path(&place.path).to_string_lossy(), "line": place.line, "column": place.column})
    }

    fn output_json(&self, output: &ScriptOutput) -> Value {
        let path = output.place.as_ref().map_or(&self.verification.script, |place| &place.path);
        json!({
            "name": output.name,
            "path": self.shown_path(path).to_string_lossy(),
            "line": output.place.as_ref().map(|place| place.line),
            "patterns": output.patterns,
            "causes": output.causes,
            "origin": output.origin.as_ref().map(|origin| self.place_json(&origin.statement)),
            "origin_inferred": output.origin.as_ref().is_some_and(|origin| origin.is_inferred),
            "commands": output.movement.as_ref().map(|movement| &movement.commands),
        })
    }

    fn failure_json(&self, failure: &ScriptFailure) -> Value {
        let (place, message) = failure_words(failure);
        let mut object = json!({"message": message, "place": place.map(|place| self.place_json(place))});
        if let ScriptFailure::Exit { command, last_errors, .. } = failure {
            object["command"] = json!(command);
            object["stderr"] = json!(last_errors);
        }
        object
    }
}

fn failure_words(failure: &ScriptFailure) -> (Option<&Place>, String) {
    match failure {
        ScriptFailure::Exit { status, .. } if status.success() => (
            None,
            "The script ended without running Python's exit handlers, so its values were lost.".to_owned(),
        ),
        ScriptFailure::Exit { status, place, .. } => {
            (place.as_ref(), format!("The script failed ({status})."))
        }
        ScriptFailure::BadContract { place } => {
            (Some(place), "This `# lane:` comment is malformed; `lane check` says how.".to_owned())
        }
        ScriptFailure::NeverRan { name, place, is_compiled: true } => (
            Some(place),
            format!(
                "The demand on `{name}` is in compiled code, and never ran in Python. Put it on the call."
            ),
        ),
        ScriptFailure::NeverRan { name, place, .. } => {
            (Some(place), format!("The demand on `{name}` never ran."))
        }
        ScriptFailure::Uncomparable { name, place, kind } => (
            Some(place),
            format!(
                "`{name}` cannot be compared, since it is or holds a `{kind}`. Demand the data that it gives."
            ),
        ),
    }
}

fn unvaried_words(unvaried: &Unvaried) -> String {
    match unvaried {
        Unvaried::Pinned { library, variable } => {
            format!("Not varied: the instruction set of {library}, which {variable} already pins.")
        }
        Unvaried::InstructionSet { library } => format!("Not varied: the instruction set of {library}."),
        Unvaried::Workers { library } => format!("Not varied: the number of workers of {library}."),
        Unvaried::Machine => {
            "Not varied on this CPU: the instruction set of any library but NumPy.".to_owned()
        }
        Unvaried::OneCore => "This machine has one core, so races and BLAS threads may not show.".to_owned(),
    }
}

/// The stored halves of a hash are no numbers of the script's, so their distance means nothing.
fn mismatch_sentences(comparison: &Comparison) -> Vec<String> {
    let mut sentences = verify_golden::mismatch_sentences(comparison);
    for (sentence, (name, mismatch)) in sentences.iter_mut().zip(&comparison.mismatches) {
        if let Some(name) = name.strip_suffix(HASH_SUFFIX)
            && matches!(mismatch, Mismatch::Bits { .. })
        {
            *sentence = format!("`{name}` differs; the file holds only its hash");
        }
    }
    sentences
}

fn describe_golden(golden: &GoldenOutcome, lines: &mut Vec<String>) {
    let path = golden.path.display();
    match &golden.action {
        GoldenAction::Written => lines.push(format!("The outputs are stored in {path}.")),
        GoldenAction::NotWritten => {
            lines.push(format!("{path} is left as it was, since the script is not verified."))
        }
        GoldenAction::Compared(comparison) if comparison.differs() => {
            lines.push(format!("The outputs differ from {path}:"));
            lines.extend(mismatch_sentences(comparison).iter().map(|sentence| format!("  {sentence}")));
            lines.push("If that was meant, store the new outputs with `--update`.".to_owned());
        }
        GoldenAction::Compared(_) => lines.push(format!("The outputs match {path}.")),
    }
}

fn golden_json(golden: &GoldenOutcome) -> Value {
    let mut object = verify_golden::json(golden);
    if let GoldenAction::Compared(comparison) = &golden.action {
        for (index, sentence) in mismatch_sentences(comparison).into_iter().enumerate() {
            let mismatch = &mut object["mismatches"][index];
            if mismatch["message"] != sentence {
                *mismatch = json!({
                    "name": mismatch["name"],
                    "kind": "unsampled",
                    "ulps": null,
                    "values": null,
                    "relative": null,
                    "nan": null,
                    "message": sentence,
                });
            }
        }
    }
    object
}
