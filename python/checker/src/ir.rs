//! The form that Python is analysed in. It holds no positions, so moving a function leaves it equal.

use lanekeeper_analysis::File;
pub(crate) use ruff_python_ast::Operator;
pub(crate) use ruff_python_ast::name::Name;

use crate::contracts::ContractKind;

/// Numbers the expressions and statements of one unit. Node 0 is the unit's name.
pub(crate) type Node = u32;
/// An index into a unit's variables.
pub(crate) type Slot = u32;

/// Stands among a method's stored fields if it hands `self` to code that may store to any of them.
pub(crate) const ANY_FIELD: &str = "*";

/// The name under which those who assign to an attribute are listed among the writers of globals.
pub(crate) fn attribute_key(attribute: &str) -> Name {
    Name::concat(&[".", attribute])
}

/// A hash of a unit's qualified name, which names it across revisions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct UnitId(pub(crate) u64);

impl UnitId {
    pub(crate) const MODULE: Self = Self(0);
    /// Stands for whichever function of a file has made a call. The id of a real function is odd.
    pub(crate) const CALLER: Self = Self(2);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct UnitKey {
    pub(crate) file: File,
    pub(crate) id: UnitId,
}

impl UnitKey {
    pub(crate) fn site(self, node: Node) -> Site {
        Site { unit: self, node }
    }

    pub(crate) fn sibling(self, id: UnitId) -> Self {
        Self { id, ..self }
    }
}

/// A place in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Site {
    pub(crate) unit: UnitKey,
    pub(crate) node: Node,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum UnitKind {
    #[default]
    Module,
    Class,
    Function,
    StaticMethod,
    ClassMethod,
    Property,
}

/// A scope with its code: a module's top level, a class's body, a function or a lambda.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Unit {
    pub(crate) name: Name,
    pub(crate) kind: UnitKind,
    /// The class that it is defined in directly.
    pub(crate) class: Option<UnitId>,
    pub(crate) contract: Option<ContractKind>,
    pub(crate) variables: Vec<Variable>,
    pub(crate) parameters: Vec<Parameter>,
    /// A class's metaclass counts among these.
    pub(crate) decorators: Vec<Expr>,
    /// How many of its variables, from the first, are those of its decorators.
    pub(crate) decorator_variables: usize,
    pub(crate) bases: Vec<Expr>,
    pub(crate) body: Vec<Stmt>,
    /// The units that are defined in it directly.
    pub(crate) children: Vec<UnitId>,
    /// The annotated names of a class, which are the fields of a dataclass or a named tuple.
    pub(crate) annotated: Vec<Name>,
    /// The fields of its first parameter that it may assign or mutate.
    pub(crate) stored_fields: Vec<Name>,
    /// The globals that it may assign or mutate.
    pub(crate) stored_globals: Vec<Name>,
    pub(crate) is_generator: bool,
    pub(crate) has_contract: bool,
    /// Whether it has a set, or names something that may give an arbitrary order.
    pub(crate) mentions_order: bool,
    pub(crate) mentions_prange: bool,
    /// How many nodes it has.
    pub(crate) size: u32,
}

impl Unit {
    pub(crate) fn decorator_names(&self) -> impl Iterator<Item = &Name> {
        self.variables[..self.decorator_variables].iter().map(|variable| &variable.name)
    }
}

#[derive(Debug, PartialEq)]
pub(crate) struct Variable {
    pub(crate) name: Name,
    pub(crate) scope: Scope,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    /// It is only read here, so it is an enclosing function's, or the module's.
    Free,
    Local,
    Nonlocal,
    Global,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Parameter {
    pub(crate) node: Node,
    pub(crate) slot: Slot,
    pub(crate) kind: ParameterKind,
    pub(crate) default: Option<Expr>,
    pub(crate) annotation: Option<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ParameterKind {
    Positional,
    KeywordOnly,
    /// `*args`.
    Rest,
    /// `**kwargs`.
    Keywords,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Stmt {
    pub(crate) node: Node,
    pub(crate) contract: Option<ContractKind>,
    pub(crate) kind: StmtKind,
}

#[derive(Debug, PartialEq)]
pub(crate) enum StmtKind {
    Evaluate(Expr),
    Assign {
        targets: Vec<Expr>,
        value: Expr,
        /// Whether it keeps the larger or the smaller of the target and another value, which forgets order.
        is_extreme: bool,
    },
    Accumulate(Box<Accumulation>),
    /// `del` of an element.
    Delete(Expr),
    Return(Option<Expr>),
    /// Adds a member, or a key and its value, to the innermost comprehension.
    Emit(Option<Expr>, Expr),
    If(Vec<Arm>),
    For {
        target: Expr,
        iterable: Expr,
        body: Vec<Stmt>,
        otherwise: Vec<Stmt>,
        is_comprehension: bool,
        /// Whether it walks an `enumerate`, and at most tests or prints the index.
        is_index_idle: bool,
    },
    While {
        test: Expr,
        body: Vec<Stmt>,
        otherwise: Vec<Stmt>,
    },
    With(Vec<(Expr, Option<Expr>)>, Vec<Stmt>),
    Try {
        body: Vec<Stmt>,
        handlers: Vec<Vec<Stmt>>,
        otherwise: Vec<Stmt>,
        finally: Vec<Stmt>,
    },
    Raise,
    Break,
    Continue,
}

/// `t += x`, or `t = t + x`.
#[derive(Debug, PartialEq)]
pub(crate) struct Accumulation {
    /// The whole statement, or the whole operation.
    pub(crate) node: Node,
    pub(crate) target: Expr,
    pub(crate) current: Expr,
    pub(crate) operator: Operator,
    pub(crate) operand: Expr,
    pub(crate) is_in_place: bool,
}

/// A branch of an `if` or a `match`. An `else` has no test.
#[derive(Debug, PartialEq)]
pub(crate) struct Arm {
    pub(crate) node: Node,
    pub(crate) contract: Option<ContractKind>,
    pub(crate) test: Option<Expr>,
    pub(crate) body: Vec<Stmt>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Expr {
    pub(crate) node: Node,
    pub(crate) kind: ExprKind,
}

#[derive(Debug, PartialEq)]
pub(crate) enum ExprKind {
    /// Code that did not parse.
    Broken,
    /// A literal, with its text if that is short.
    Literal(Literal, Option<Name>),
    Variable(Slot),
    Definition(Definition),
    Attribute(Box<Expr>, Name),
    Subscript(Box<Expr>, Box<Expr>),
    Slice(Vec<Expr>),
    Call(Box<Expr>, Vec<Argument>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    Not(Box<Expr>),
    /// `-x`, `+x` or `~x`.
    Sign(Box<Expr>),
    Compare(Comparison, Vec<Expr>),
    Logical {
        is_and: bool,
        operands: Vec<Expr>,
    },
    /// The test, and the two values.
    Conditional(Box<[Expr; 3]>),
    Display(Collection, Vec<Expr>),
    /// An entry without a key is a `**`.
    Dict(Vec<(Option<Expr>, Expr)>),
    Starred(Box<Expr>),
    Comprehension(Collection, Vec<Stmt>),
    /// A text that is made from these values.
    Format(Vec<Expr>),
    /// A value of unknown kind that depends on these, as what a pattern captures does.
    Derived(Vec<Expr>),
    /// `target := value`.
    Named(Box<Expr>, Box<Expr>),
    Yield {
        value: Box<Expr>,
        is_from: bool,
    },
}

/// What a `def`, a `lambda`, a `class` or an import gives.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Definition {
    /// The module's name keeps its leading dots.
    Import {
        module: Name,
        member: Option<Name>,
    },
    Function {
        id: UnitId,
        is_decorated: bool,
    },
    Class(UnitId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Literal {
    None,
    Int,
    Float,
    Complex,
    Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Comparison {
    Equality,
    Ordering,
    Is,
    IsNot,
    Membership,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Collection {
    List,
    Tuple,
    Set,
    Dict,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Argument {
    /// The whole argument, with its keyword.
    pub(crate) node: Node,
    pub(crate) passing: Passing,
    pub(crate) value: Expr,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Passing {
    Position,
    Keyword(Name),
    Star,
    DoubleStar,
}

impl StmtKind {
    /// The blocks that are directly in it.
    pub(crate) fn blocks(&self) -> Vec<&[Stmt]> {
        match self {
            Self::If(arms) => arms.iter().map(|arm| &arm.body[..]).collect(),
            Self::For { body, otherwise, .. } | Self::While { body, otherwise, .. } => vec![body, otherwise],
            Self::With(_, body) => vec![body],
            Self::Try { body, handlers, otherwise, finally } => {
                [body, otherwise, finally].into_iter().chain(handlers).map(Vec::as_slice).collect()
            }
            _ => Vec::new(),
        }
    }
}
