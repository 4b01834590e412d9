//! Every builtin, declared once. The checker, the editor features and the reference page all read this.

mod page;
mod table;

use lanekeeper_lattice::columnwise::Columnwise;
use lanekeeper_lattice::operation::{Arrangement, Generator, Op};
use lanekeeper_lattice::scalar::Elementwise;
use lanekeeper_lattice::{Class, Family, Kernel};
use lanekeeper_syntax::SyntaxKind;

pub use self::page::SHARED_LABELS;
pub use self::table::BUILTINS;

/// One way to call a builtin. `min`, `max` and `source` have two.
#[derive(Debug)]
pub struct Builtin {
    pub name: &'static str,
    /// These are in the order in which their operands are built.
    pub parameters: &'static [Parameter],
    pub meaning: Meaning,
    pub documentation: &'static str,
}

#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    pub name: &'static str,
    pub labelled: bool,
    pub optional: bool,
    /// Whether it takes any number of arguments. Only the last parameter may.
    pub repeats: bool,
    pub takes: Takes,
}

/// The kind of argument that a parameter takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Takes {
    Value,
    /// A value that must be known before any kernel runs.
    Size,
    /// A size that counts ticks. A literal one is part of its loop, and is checked at once.
    Times,
    /// The literal 0 or 1.
    Axis,
    Step,
    /// One of [`Family::orders`].
    Order,
    Text,
    /// A string that holds an ISO 8601 date or time.
    Date,
    /// A literal number, `nan` or `inf`, with or without a sign.
    Number,
    /// A literal line number, or 0.
    Line,
    /// A string that names a [`Separator`](lanekeeper_base::table_options::Separator).
    Separator,
    /// A string that names a [`DecimalMark`](lanekeeper_base::table_options::DecimalMark).
    DecimalMark,
    /// One of these words.
    Word(&'static [&'static str]),
}

impl Takes {
    /// The words that the argument may be, apart from those of `order:`, which depend on the builtin.
    pub fn words(self) -> &'static [&'static str] {
        match self {
            Self::Word(words) => words,
            Self::Number => &["nan", "inf"],
            Self::Value
            | Self::Size
            | Self::Times
            | Self::Axis
            | Self::Step
            | Self::Order
            | Self::Text
            | Self::Date
            | Self::Line
            | Self::Separator
            | Self::DecimalMark => &[],
        }
    }
}

/// What a call of a builtin is lowered to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Map(Elementwise),
    Generate(Generator),
    Columnwise(Columnwise),
    Product,
    Arrange(Arrangement),
    Solve,
    Len,
    Width,
    Groups,
    CountedSource,
    FileSource,
    Table,
    Key,
    Lookup,
    Date,
    Iterate,
    Accumulate,
}

/// A function cannot take one of these names. It may hide any other builtin.
pub const CORE_NAMES: [&str; 8] =
    ["indices", "integers", "source", "sum", "isum", "scan", "choose", "iterate"];

/// The label of the argument that picks a reduction's kernel.
pub(crate) const ORDER_LABEL: &str = "order";
pub(crate) const MASK_LABEL: &str = "where";
pub const KEY_LABEL: &str = "key";
pub(crate) const GROUPS_LABEL: &str = "groups";
pub(crate) const AXIS_LABEL: &str = "axis";

/// The operation that a token stands for between two operands.
pub(crate) fn binary_operator(token: SyntaxKind) -> Option<Elementwise> {
    Some(match token {
        SyntaxKind::Plus => Elementwise::Add,
        SyntaxKind::Minus => Elementwise::Subtract,
        SyntaxKind::Star => Elementwise::Multiply,
        SyntaxKind::Slash => Elementwise::Divide,
        SyntaxKind::StarStar => Elementwise::Pow,
        SyntaxKind::AndKw => Elementwise::And,
        SyntaxKind::OrKw => Elementwise::Or,
        SyntaxKind::Less => Elementwise::Less,
        SyntaxKind::LessEqual => Elementwise::LessEqual,
        SyntaxKind::Greater => Elementwise::Greater,
        SyntaxKind::GreaterEqual => Elementwise::GreaterEqual,
        SyntaxKind::EqualEqual => Elementwise::Equal,
        SyntaxKind::NotEqual => Elementwise::NotEqual,
        _ => return None,
    })
}

/// Each form of the builtin with this name.
pub fn builtins_named(name: &str) -> impl Iterator<Item = &'static Builtin> {
    BUILTINS.iter().filter(move |builtin| builtin.name == name)
}

/// Whether a name after this label is a word that a builtin defines, and no value.
pub fn takes_word(label: &str) -> bool {
    let mut parameters = BUILTINS.iter().flat_map(|builtin| builtin.parameters);
    parameters.any(|parameter| {
        parameter.name == label && (parameter.takes == Takes::Order || !parameter.takes.words().is_empty())
    })
}

/// The builtin that `@` stands for.
pub(crate) fn matrix_product() -> &'static Builtin {
    BUILTINS.iter().find(|builtin| builtin.meaning == Meaning::Product).expect("the table has a product")
}

/// The `order:` that a fix writes to raise a reduction to `class`, with the kernel that it selects.
pub(crate) fn pinning_order(reduction: Op, class: Class) -> (&'static str, Kernel) {
    let family = reduction.kernel().expect("a reduction has a kernel").family();
    if matches!(reduction, Op::Product { .. }) {
        // A product is fastest in blocks, which is also the kernel that healing gives it.
        let healed = family.kernel_under(Some(class));
        let order = family.orders().iter().find(|&&(_, kernel)| kernel == healed);
        return *order.expect("an order selects each kernel that healing gives");
    }
    family.order_reaching(class)
}

/// Whether one worker does all the additions of a reduction that is raised to `class`.
pub(crate) fn is_serial_at(reduction: Op, class: Class) -> bool {
    // Every order of a product is parallel over the elements of its result.
    class == Class::Exact && !matches!(reduction, Op::Product { .. })
}

impl Builtin {
    fn parameter(&self, label: &str) -> Option<&'static Parameter> {
        self.parameters.iter().find(|parameter| parameter.labelled && parameter.name == label)
    }

    fn requires_key(&self) -> bool {
        self.parameter(KEY_LABEL).is_some_and(|key| !key.optional)
    }

    /// The usual names of the two parameters of its steps.
    pub fn step_parameters(&self) -> [&'static str; 2] {
        if self.meaning == Meaning::Accumulate { ["carry", "row"] } else { ["carry", "tick"] }
    }

    /// The family of a call with or without `key:`, if `order:`, the ambient class and healing pick its kernel.
    fn family(&self, keyed: bool) -> Option<Family> {
        use Meaning::*;
        match self.meaning {
            Columnwise(function) => function.family(keyed),
            Product => Some(Family::Fold),
            Map(_) | Generate(_) | Arrange(_) | Solve | Len | Width | Groups | CountedSource | FileSource
            | Table | Key | Lookup | Date | Iterate | Accumulate => None,
        }
    }

    /// Every word that its `order:` takes, each with its kernel. An optional `key:` rules some out.
    pub fn orders(&self) -> &'static [(&'static str, Kernel)] {
        self.orders_with(self.requires_key())
    }

    /// The words that `order:` takes in a call with or without `key:`.
    pub fn orders_with(&self, keyed: bool) -> &'static [(&'static str, Kernel)] {
        self.family(keyed).map_or(&[], Family::orders)
    }

    /// Every kernel that a call with or without `key:` can end up with, from the weakest to the strongest.
    pub fn kernels(&self, keyed: bool) -> Vec<Kernel> {
        let can_be_written = if keyed { self.parameter(KEY_LABEL).is_some() } else { !self.requires_key() };
        if !can_be_written {
            return Vec::new();
        }
        if let Meaning::Columnwise(function) = self.meaning
            && let Some(kernel) = function.fixed_kernel(keyed)
        {
            return vec![kernel];
        }
        let Some(family) = self.family(keyed) else { return Vec::new() };
        let mut kernels = vec![family.kernel_under(None)];
        kernels.extend(family.orders().iter().rev().map(|&(_, kernel)| kernel));
        kernels
    }

    /// The builtin that takes the same operands and rounds their true sum once, as `fsum` does for `sum`.
    pub(crate) fn rounded_once(&self) -> Option<&'static Builtin> {
        if self.meaning != Meaning::Columnwise(Columnwise::Sum) {
            return None;
        }
        let rounded = Meaning::Columnwise(Columnwise::RoundedSum);
        BUILTINS.iter().find(|other| other.meaning == rounded && other.requires_key() == self.requires_key())
    }

    /// Whether a call of it may stand in a constant.
    pub fn fits_in_constant(&self) -> bool {
        matches!(self.meaning, Meaning::Map(_) | Meaning::Date)
    }

    /// Whether a call must write its labels in the order of the parameters.
    pub(crate) fn has_ordered_labels(&self) -> bool {
        self.meaning == Meaning::Map(Elementwise::Choose)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_elementwise_function_has_one_builtin_with_its_name_and_arity() {
        for &op in Elementwise::ALL.iter().filter(|op| !op.is_operator()) {
            let forms = BUILTINS.iter().filter(|builtin| builtin.meaning == Meaning::Map(op));
            let declared: Vec<_> = forms.map(|builtin| (builtin.name, builtin.parameters.len())).collect();
            assert_eq!(declared, [(op.name(), op.arity())]);
        }
    }

    #[test]
    fn each_binary_operator_is_found_by_its_token() {
        for &op in Elementwise::ALL.iter().filter(|op| op.is_operator() && op.arity() == 2) {
            let before = "package p func f() Float { return 1 ";
            let parse = lanekeeper_syntax::Parse::new(format!("{before}{} 2 }}", op.name()));
            let token = parse.token_at(lanekeeper_syntax::TextSize::of(before)).unwrap();
            assert_eq!(binary_operator(token.kind()), Some(op));
        }
    }
}
