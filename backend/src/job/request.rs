//! What the user asks of an entry, and how that is matched with its parameters and bindings.

use lanekeeper_base::source::FileSource;
use lanekeeper_data::Column;
use lanekeeper_lattice::NodeId;
use lanekeeper_plan::entry::Entry;

use crate::failure::RequestError;

/// What to compute, apart from how.
#[derive(Clone, Debug)]
pub struct Request {
    pub arguments: Vec<Argument>,
    /// Bindings of the entry to add to the outputs.
    pub show: Vec<String>,
    /// The seed of `source(count:)`.
    pub world: u64,
}

impl Default for Request {
    fn default() -> Self {
        Self { arguments: Vec::new(), show: Vec::new(), world: 1 }
    }
}

/// The value for one parameter of the entry.
#[derive(Clone, Debug)]
pub struct Argument {
    pub name: String,
    /// The value as the user wrote it. Golden files and reports repeat it.
    pub text: String,
    pub value: ArgumentValue,
}

#[derive(Clone, Debug)]
pub enum ArgumentValue {
    Number(f64),
    File(FileSource),
    /// Elements that are already in memory. A job shares them, and neither copies nor writes them.
    Array(Column),
}

impl Argument {
    pub fn from_number(name: &str, number: f64) -> Self {
        Self { name: name.to_owned(), text: number.to_string(), value: ArgumentValue::Number(number) }
    }

    /// An argument from an array, such as [`Column::borrowed`] and [`Column::keys_from_texts`] give.
    /// [`Column::with_width`] makes it a matrix.
    pub fn from_array(name: &str, array: Column) -> Self {
        Self { name: name.to_owned(), text: "<array>".to_owned(), value: ArgumentValue::Array(array) }
    }

    pub fn file(&self) -> Option<&FileSource> {
        if let ArgumentValue::File(source) = &self.value { Some(source) } else { None }
    }

    pub(crate) fn number(&self) -> Option<f64> {
        if let ArgumentValue::Number(number) = self.value { Some(number) } else { None }
    }
}

/// The entry's own outputs, followed by the bindings that `show` names.
pub(super) fn requested_outputs(
    entry: &Entry,
    show: &[String],
) -> Result<Vec<(String, NodeId)>, RequestError> {
    let mut outputs = entry.outputs();
    if show.is_empty() {
        return Ok(outputs);
    }
    let bindings = entry.bindings();
    for name in show {
        let shown: Vec<_> = bindings.iter().filter(|(binding, _)| is_or_is_field_of(binding, name)).collect();
        if shown.is_empty() {
            let known = bindings.iter().map(|(binding, _)| binding.clone()).collect();
            return Err(RequestError::UnknownBinding {
                entry: entry.name().to_owned(),
                name: name.clone(),
                known,
            });
        }
        for (binding, node) in shown {
            add_binding(entry, binding, *node, &mut outputs);
        }
    }
    Ok(outputs)
}

fn is_or_is_field_of(binding: &str, name: &str) -> bool {
    binding.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// A field of the result may have the binding's name. If it is another value, the binding's name is qualified.
fn add_binding(entry: &Entry, binding: &str, node: NodeId, outputs: &mut Vec<(String, NodeId)>) {
    let graph = &entry.checked.graph;
    let name = match outputs.iter().find(|(name, _)| name == binding) {
        Some(&(_, namesake)) if graph.under_demands(namesake) == graph.under_demands(node) => return,
        Some(_) => format!("{}.{binding}", entry.name()),
        None => binding.to_owned(),
    };
    if outputs.iter().all(|(taken, _)| *taken != name) {
        outputs.push((name, node));
    }
}

/// The argument for each parameter, in order.
pub(super) fn match_arguments<'a>(
    entry: &Entry,
    arguments: &'a [Argument],
) -> Result<Vec<&'a Argument>, RequestError> {
    let parameters = entry.parameter_names();
    for (index, argument) in arguments.iter().enumerate() {
        let name = argument.name.clone();
        if !parameters.contains(&name) {
            return Err(RequestError::UnknownParameter {
                entry: entry.name().to_owned(),
                name,
                known: parameters,
            });
        }
        if arguments[..index].iter().any(|earlier| earlier.name == name) {
            return Err(RequestError::RepeatedArgument { name });
        }
        if let ArgumentValue::Array(array) = &argument.value {
            if array.is_empty() {
                return Err(RequestError::EmptyArgument { name });
            }
            if !array.len().is_multiple_of(array.width()) {
                return Err(RequestError::PartialRow { name, elements: array.len(), width: array.width() });
            }
        }
    }
    let mut matched = Vec::new();
    for name in parameters {
        match arguments.iter().find(|argument| argument.name == name) {
            Some(argument) => matched.push(argument),
            None => return Err(RequestError::MissingArgument { entry: entry.name().to_owned(), name }),
        }
    }
    Ok(matched)
}
