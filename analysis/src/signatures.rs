//! What a function takes and gives, free of positions.

use std::fmt;
use std::sync::Arc;

use lanekeeper_syntax::ast::{self, AstNode};
use rustc_hash::FxHashMap;

use crate::class::Class;
use crate::items::{Function, Name};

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
    pub shape: Shape,
    /// For the value, or each field, whether `Float` is written.
    pub scalars: Vec<bool>,
}

/// A record makes no node: it is as many values side by side as it has fields.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape {
    Value,
    Record(Arc<Fields>),
    /// The shape of broken code, which fits everywhere.
    Unknown,
}

impl Shape {
    pub fn width(&self) -> usize {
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
    pub(crate) fn part_name(&self, name: &str, part: usize) -> String {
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
    pub(crate) fn add(&mut self, name: &str) -> bool {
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

#[salsa::tracked]
pub fn signature<'db>(db: &'db dyn salsa::Database, function: Function<'db>) -> Arc<Signature> {
    let syntax = function.syntax(db);
    let parameter = |param: ast::Param| {
        let name = param.name().map_or("".into(), |name| name.text().into());
        declared(name, Class::written(param.class()), param.ty())
    };
    Arc::new(Signature {
        parameters: syntax.params().map(parameter).collect(),
        result: declared(function.key(db).name.clone(), Class::written(syntax.class()), syntax.ty()),
        ungrounded: syntax.ungrounded().is_some(),
        broken: syntax.is_broken(),
    })
}

fn declared(name: Name, class: Option<Class>, ty: Option<ast::Type>) -> Declared {
    let is = |ty: &Option<ast::Type>, word| {
        ty.as_ref().and_then(ast::Type::name).is_some_and(|name| name.text() == word)
    };
    let (mut fields, mut scalars) = (Fields::default(), Vec::new());
    for field in ty.iter().flat_map(ast::Type::fields) {
        if field.name().is_some_and(|name| fields.add(name.text())) {
            scalars.push(is(&field.ty(), "Float"));
        }
    }
    if !scalars.is_empty() {
        return Declared { name, class, shape: Shape::Record(Arc::new(fields)), scalars };
    }
    let shape = if is(&ty, "Float") || is(&ty, "Column") { Shape::Value } else { Shape::Unknown };
    Declared { name, class, shape, scalars: vec![is(&ty, "Float")] }
}

/// A type as it is written, from a shape and which of its parts are scalars.
pub(crate) fn type_text(shape: &Shape, scalars: &[bool]) -> String {
    /// A hover or a message has no room for more.
    const MOST_FIELDS: usize = 40;
    let part = |index: usize| if scalars[index] { "Float" } else { "Column[Float]" };
    let mut fields: Vec<_> = shape
        .fields()
        .iter()
        .enumerate()
        .take(MOST_FIELDS)
        .map(|(index, name)| format!("{name} {}", part(index)))
        .collect();
    if shape.width() > MOST_FIELDS {
        fields.push("…".to_owned());
    }
    if fields.is_empty() { part(0).to_owned() } else { format!("Record[{}]", fields.join(", ")) }
}

impl Declared {
    fn type_text(&self) -> String {
        type_text(&self.shape, &self.scalars)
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
