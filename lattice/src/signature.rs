//! What a function takes and gives, free of positions.

use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::Class;

pub type Name = Arc<str>;

#[derive(Debug, PartialEq, Eq)]
pub struct Signature {
    pub parameters: Vec<Declared>,
    /// The result is declared under the name of the function.
    pub result: Declared,
    /// Whether the header says `ungrounded`, so that each call needs a blessing.
    pub ungrounded: bool,
    /// The header has a syntax error, so calls cannot be held against it.
    pub broken: bool,
}

/// A parameter or a result.
#[derive(Debug, PartialEq, Eq)]
pub struct Declared {
    pub name: Name,
    pub class: Option<Class>,
    pub layout: Layout,
    /// The type that is written for each part of the layout.
    pub types: Vec<ValueType>,
}

/// A written type never decides a verdict. It says what to expect of an argument that is not there yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueType {
    Float,
    Column,
    Matrix,
}

impl ValueType {
    pub fn name(self) -> &'static str {
        match self {
            Self::Float => "Float",
            Self::Column => "Column[Float]",
            Self::Matrix => "Matrix",
        }
    }
}

/// The parts that a name stands for: one value, the fields of a record, or none for a table.
///
/// A record makes no node of its own. It is as many values side by side as it has fields.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Layout {
    Value,
    Record(Arc<Fields>),
    /// The table with this index in [`Body::tables`](crate::body::Body::tables). It has no parts.
    Table(u32),
    /// The layout of broken code, which fits everywhere.
    Unknown,
}

impl Layout {
    pub fn part_count(&self) -> usize {
        if self.is_table() { 0 } else { self.fields().len().max(1) }
    }

    pub fn is_table(&self) -> bool {
        matches!(self, Self::Table(_))
    }

    /// The names of the fields. There are none unless this is a record.
    pub fn fields(&self) -> &[Name] {
        match self {
            Self::Record(fields) => &fields.names,
            Self::Value | Self::Table(_) | Self::Unknown => &[],
        }
    }

    /// Gives `name` for a value, and `name.field` for a field of a record.
    pub fn part_name(&self, name: &str, part: usize) -> String {
        self.fields().get(part).map_or_else(|| name.to_owned(), |field| format!("{name}.{field}"))
    }
}

/// The names of a record's fields, in order and without repeats.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Fields {
    names: Vec<Name>,
    index: FxHashMap<Name, usize>,
}

impl Fields {
    /// Returns false, and adds nothing, if the name is there already.
    pub fn add(&mut self, name: &str) -> bool {
        let fresh = !self.index.contains_key(name);
        if fresh {
            let name = Name::from(name);
            self.index.insert(name.clone(), self.names.len());
            self.names.push(name);
        }
        fresh
    }

    pub fn names(&self) -> &[Name] {
        &self.names
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.index.get(name).copied()
    }
}

/// A type as it is written, from a layout and the types of its parts.
pub fn type_text(layout: &Layout, types: &[ValueType]) -> String {
    /// A hover or a message has no room for more.
    const MAX_FIELDS: usize = 40;
    let part_type = |part: usize| types[part].name();
    if layout.is_table() {
        return "table".to_owned();
    }
    if layout.fields().is_empty() {
        return part_type(0).to_owned();
    }
    let mut fields = Vec::new();
    for (part, name) in layout.fields().iter().enumerate().take(MAX_FIELDS) {
        fields.push(format!("{name} {}", part_type(part)));
    }
    if layout.part_count() > MAX_FIELDS {
        fields.push("…".to_owned());
    }
    format!("Record[{}]", fields.join(", "))
}

impl Declared {
    fn type_text(&self) -> String {
        type_text(&self.layout, &self.types)
    }

    fn qualifier(&self) -> String {
        self.class.map_or_else(String::new, |class| format!("{class} "))
    }
}

/// Shows it as a parameter is written.
impl fmt::Display for Declared {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{} {}", self.qualifier(), self.name, self.type_text())
    }
}

/// Shows it as a function's header is written.
impl fmt::Display for Signature {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parameters: Vec<_> = self.parameters.iter().map(Declared::to_string).collect();
        let result = &self.result;
        let ungrounded = if self.ungrounded { "ungrounded " } else { "" };
        write!(
            formatter,
            "func {}({}) {ungrounded}{}{}",
            result.name,
            parameters.join(", "),
            result.qualifier(),
            result.type_text()
        )
    }
}
