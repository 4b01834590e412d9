//! What a function takes and gives, free of positions.

use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::Class;

pub type Name = Arc<str>;

#[derive(Debug, PartialEq, Eq)]
pub struct Signature {
    pub parameters: Vec<Declared>,
    /// Its name is the function's.
    pub result: Declared,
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
    /// For the value, or each field, whether `Float` is written.
    pub scalars: Vec<bool>,
}

/// A record makes no node: it is as many values side by side as it has fields.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Layout {
    Value,
    Record(Arc<Fields>),
    /// The layout of broken code, which fits everywhere.
    Unknown,
}

impl Layout {
    pub fn part_count(&self) -> usize {
        self.fields().len().max(1)
    }

    /// Empty, unless this is a record.
    pub fn fields(&self) -> &[Name] {
        match self {
            Self::Record(fields) => &fields.names,
            _ => &[],
        }
    }

    /// `name` for a value, and `name.field` for a field of a record.
    pub fn part_name(&self, name: &str, part: usize) -> String {
        self.fields().get(part).map_or_else(|| name.to_owned(), |field| format!("{name}.{field}"))
    }
}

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

/// A type as it is written, from a layout and which of its parts are scalars.
pub fn type_text(layout: &Layout, scalars: &[bool]) -> String {
    /// A hover or a message has no room for more.
    const MAX_FIELDS: usize = 40;
    let part = |index: usize| if scalars[index] { "Float" } else { "Column[Float]" };
    let mut fields: Vec<_> = layout
        .fields()
        .iter()
        .enumerate()
        .take(MAX_FIELDS)
        .map(|(index, name)| format!("{name} {}", part(index)))
        .collect();
    if layout.part_count() > MAX_FIELDS {
        fields.push("…".to_owned());
    }
    if fields.is_empty() { part(0).to_owned() } else { format!("Record[{}]", fields.join(", ")) }
}

impl Declared {
    fn type_text(&self) -> String {
        type_text(&self.layout, &self.scalars)
    }

    fn qualifier(&self) -> String {
        self.class.map_or_else(String::new, |class| format!("{class} "))
    }
}

/// As a parameter is written.
impl fmt::Display for Declared {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{} {}", self.qualifier(), self.name, self.type_text())
    }
}

/// As a header is written.
impl fmt::Display for Signature {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parameters: Vec<_> = self.parameters.iter().map(Declared::to_string).collect();
        let (result, ungrounded) = (&self.result, if self.ungrounded { "ungrounded " } else { "" });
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
