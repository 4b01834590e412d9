//! Makes a job again from new arguments of the same shapes, without working out its program anew.

use lanekeeper_data::Column;
use lanekeeper_lattice::Poll;
use lanekeeper_plan::program::{Input, Opened, Program};
use rustc_hash::FxHashMap;

use super::{ArgumentValue, Job};

/// A job without its inputs, so keeping it keeps no borrowed array alive.
pub struct JobTemplate {
    /// Only the scalars that decide a length keep their values in `opened`.
    job: Job,
}

impl JobTemplate {
    /// There is none for a job that reads files or labels, or has checksums, since it must open those each time.
    pub fn of(job: &Job) -> Option<Self> {
        let is_plain = |(input, opened): (&Input, &Opened)| {
            matches!(input, Input::Parameter(_)) && opened.groups.is_none()
        };
        let has_checksums = !job.program.blessed.is_empty() || !job.entry.checked.graph.tables.is_empty();
        if has_checksums || !job.opened.iter().all(is_plain) {
            return None;
        }
        let opened = without_idle_scalars(job);
        Some(Self { job: Job { inputs: FxHashMap::default(), opened, ..job.clone() } })
    }

    /// The job for these arguments, if they have the template's shapes. There is one for each of the entry's
    /// [parameter names](lanekeeper_plan::entry::Entry::parameter_names), in that order.
    pub fn filled(&self, arguments: &[ArgumentValue]) -> Option<Job> {
        let argument_for = |input: Input| match input {
            Input::Parameter(index) => arguments.get(index as usize),
            Input::File(_) | Input::Labelled(_) => None,
        };
        let fits = |(&input, opened)| argument_for(input).is_some_and(|argument| has_shape(argument, opened));
        if !self.job.opened.iter().all(fits) {
            return None;
        }
        let mut job = self.job.clone();
        for &input in self.job.opened.keys() {
            let column = match argument_for(input)? {
                ArgumentValue::Number(number) => Column::from(vec![*number]),
                ArgumentValue::Array(array) => array.clone(),
                ArgumentValue::File(_) | ArgumentValue::Cells { .. } => return None,
            };
            job.inputs.insert(input, column);
        }
        Some(job)
    }
}

fn has_shape(argument: &ArgumentValue, opened: &Opened) -> bool {
    let (elements, width) = match argument {
        ArgumentValue::Number(number) => (std::slice::from_ref(number), 1),
        ArgumentValue::Array(array) if array.key_texts().is_none() => (&array[..], array.width()),
        ArgumentValue::Array(_) | ArgumentValue::File(_) | ArgumentValue::Cells { .. } => return false,
    };
    width as u64 == opened.width
        && elements.len() as u64 == opened.length * opened.width
        && opened.scalar.is_none_or(|scalar| scalar.to_bits() == elements[0].to_bits())
}

/// The job's open inputs, less the value of each scalar without which the program is the same.
fn without_idle_scalars(job: &Job) -> FxHashMap<Input, Opened> {
    let outputs: Vec<_> =
        job.program.outputs.iter().map(|output| (output.name.clone(), output.node)).collect();
    let forgetting = |opened: &FxHashMap<Input, Opened>, scalars: &[Input]| {
        let mut opened = opened.clone();
        for scalar in scalars {
            opened.entry(*scalar).and_modify(|opened| opened.scalar = None);
        }
        let program = Program::new(&job.entry.checked, &outputs, Some(&opened), Poll::NEVER);
        program.is_ok_and(|program| program == *job.program).then_some(opened)
    };
    let scalars: Vec<Input> =
        job.opened.iter().filter(|(_, opened)| opened.scalar.is_some()).map(|(&input, _)| input).collect();
    if scalars.is_empty() {
        return job.opened.clone();
    }
    // Usually none of them decides a length, and one try shows that.
    forgetting(&job.opened, &scalars).unwrap_or_else(|| {
        scalars
            .iter()
            .fold(job.opened.clone(), |opened, &scalar| forgetting(&opened, &[scalar]).unwrap_or(opened))
    })
}
