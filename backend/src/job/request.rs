//! What the user asks of an entry, and how that is matched with its parameters and bindings.

use lanekeeper_base::source::{FileSource, ReadAs};
use lanekeeper_data::Column;
use lanekeeper_lattice::NodeId;
use lanekeeper_lattice::signature::{Name, ValueType};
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
    /// The most threads that opening the inputs may use. Their number changes no result.
    pub workers: usize,
}

impl Default for Request {
    fn default() -> Self {
        Self { arguments: Vec::new(), show: Vec::new(), world: 1, workers: usize::MAX }
    }
}

/// The value for one parameter of the entry, or for one field of a record, which is then named `record.field`.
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
    /// A table with no column named is read whole for a `Matrix`, and gives a record the fields that have no
    /// argument of their own.
    File(FileSource),
    /// Elements that are already in memory. A job shares them, and never writes them. If they have texts they are
    /// a key, which is copied only if its labels must be put in order.
    Array(Column),
    /// A record's field whose labels are not the spellings of its numbers, such as one of dates. `labels` is a key
    /// with one element for each number.
    Cells {
        numbers: Column,
        labels: Column,
    },
}

impl Argument {
    pub fn from_number(name: &str, number: f64) -> Self {
        Self { name: name.to_owned(), text: number.to_string(), value: ArgumentValue::Number(number) }
    }

    /// An argument that no user has written down.
    pub fn from_value(name: &str, value: ArgumentValue) -> Self {
        match value {
            ArgumentValue::Number(number) => Self::from_number(name, number),
            ArgumentValue::File(_) | ArgumentValue::Array(_) | ArgumentValue::Cells { .. } => {
                Self { name: name.to_owned(), text: "<array>".to_owned(), value }
            }
        }
    }

    /// An argument from an array, such as [`Column::borrowed`] and
    /// [`keys_from_texts`](lanekeeper_data::labels::keys_from_texts) give.
    /// [`Column::with_width`] makes it a matrix.
    pub fn from_array(name: &str, array: Column) -> Self {
        Self::from_value(name, ArgumentValue::Array(array))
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
            return Err(unknown_binding(entry, name));
        }
        for (binding, node) in shown {
            add_binding(entry, binding, *node, &mut outputs);
        }
    }
    Ok(outputs)
}

/// A table is bound to a name too, but has no node to show.
fn unknown_binding(entry: &Entry, name: &str) -> RequestError {
    let (table, field) = name.split_once('.').map_or((name, None), |(table, field)| (table, Some(field)));
    let own_tables = entry.checked.graph.tables.iter().filter(|table| table.site.frame == 0);
    if own_tables.filter_map(|table| entry.binding_around(table.site)).any(|binding| *binding.name == *table)
    {
        return RequestError::ShownTable { table: table.to_owned(), field: field.map(str::to_owned) };
    }
    let known = entry.bindings().into_iter().map(|(binding, _)| binding).collect();
    RequestError::UnknownBinding { entry: entry.name().to_owned(), name: name.to_owned(), known }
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

/// A parameter of the entry or a field of one, with the value that it is given.
pub(super) struct Parameter {
    pub(super) name: Name,
    pub(super) field: Option<Name>,
    pub(super) written: ValueType,
    pub(super) value: ArgumentValue,
}

/// The value for each parameter and field, in order.
pub(super) fn match_arguments(entry: &Entry, arguments: &[Argument]) -> Result<Vec<Parameter>, RequestError> {
    for (index, argument) in arguments.iter().enumerate() {
        check_argument(entry, argument)?;
        if arguments[..index].iter().any(|earlier| earlier.name == argument.name) {
            return Err(RequestError::RepeatedArgument { name: argument.name.clone() });
        }
    }
    let named = |name: &str| arguments.iter().find(|argument| argument.name == name);
    let mut matched = Vec::new();
    for declared in &entry.checked.graph.signature().parameters {
        for (part, &written) in declared.types.iter().enumerate() {
            let name = declared.layout.part_name(&declared.name, part);
            let field = declared.layout.fields().get(part).cloned();
            let value = match (named(&name), named(&declared.name).and_then(Argument::file)) {
                (Some(argument), _) => argument.value.clone(),
                (None, Some(table)) => {
                    let column = field.as_deref().map(str::to_owned);
                    ArgumentValue::File(FileSource { column, read_as: ReadAs::Field, ..table.clone() })
                }
                (None, None) => {
                    return Err(RequestError::MissingArgument { entry: entry.name().to_owned(), name });
                }
            };
            matched.push(Parameter { name: declared.name.clone(), field, written, value });
        }
    }
    Ok(matched)
}

fn check_argument(entry: &Entry, argument: &Argument) -> Result<(), RequestError> {
    let name = argument.name.clone();
    let parameters = &entry.checked.graph.signature().parameters;
    let record =
        parameters.iter().find(|declared| *declared.name == name && !declared.layout.fields().is_empty());
    if let Some(record) = record {
        let could_have_fields = |source: &FileSource| {
            let field = FileSource { column: Some(String::new()), ..source.clone() };
            source.column.is_none() && lanekeeper_data::is_table(&field)
        };
        if argument.file().is_some_and(could_have_fields) {
            return Ok(());
        }
        return Err(RequestError::NotATable { field: record.layout.part_name(&name, 0), name });
    }
    let mut known = entry.parameter_names();
    if !known.contains(&name) {
        // A record's own name is worth suggesting only to someone who gives a file.
        if argument.file().is_some_and(|source| source.column.is_none()) {
            let records = parameters.iter().filter(|declared| !declared.layout.fields().is_empty());
            known.extend(records.map(|declared| declared.name.to_string()));
        }
        return Err(RequestError::UnknownParameter { entry: entry.name().to_owned(), name, known });
    }
    if let ArgumentValue::Array(array) | ArgumentValue::Cells { numbers: array, .. } = &argument.value {
        if array.is_empty() {
            return Err(RequestError::EmptyArgument { name });
        }
        if !array.len().is_multiple_of(array.width()) {
            return Err(RequestError::PartialRow { name, elements: array.len(), width: array.width() });
        }
    }
    Ok(())
}
