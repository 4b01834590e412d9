//! Every builtin, declared once. The checker, the editor features and the reference page all read this.

use lanekeeper_lattice::operation::{Extreme, Generator};
use lanekeeper_lattice::scalar::Elementwise;
use lanekeeper_lattice::{Family, Kernel};
use lanekeeper_syntax::SyntaxKind;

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
    pub takes: Takes,
}

/// The kind of argument that a parameter takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Takes {
    Value,
    /// A value that must be known before any kernel runs.
    Size,
    /// A literal count of ticks.
    Times,
    Step,
    /// One of [`Family::orders`].
    Order,
    Text,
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
            | Self::Step
            | Self::Order
            | Self::Text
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
    /// A reduction whose kernel follows its `order:`, the ambient class and healing.
    Reduce(Family),
    /// A reduction with one kernel.
    Kernel(Kernel),
    Mean,
    Dot,
    Extreme(Extreme),
    Gather,
    Shift,
    Len,
    Groups,
    CountedSource,
    FileSource,
    Iterate,
}

/// A function cannot take one of these names. It may hide any other builtin.
pub const CORE_NAMES: [&str; 8] =
    ["indices", "integers", "source", "sum", "isum", "scan", "choose", "iterate"];

/// The label of the argument that picks a reduction's kernel.
pub(crate) const ORDER_LABEL: &str = "order";

/// The operation that a token stands for between two operands.
pub(crate) fn binary_operator(token: SyntaxKind) -> Option<Elementwise> {
    Some(match token {
        SyntaxKind::Plus => Elementwise::Add,
        SyntaxKind::Minus => Elementwise::Subtract,
        SyntaxKind::Star => Elementwise::Multiply,
        SyntaxKind::Slash => Elementwise::Divide,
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

impl Builtin {
    /// How a call is written, as in `sum_by(x, key: …, groups: …, [order: …])`.
    pub fn signature(&self) -> String {
        let parameters: Vec<_> =
            self.parameters.iter().map(|parameter| self.show_parameter(parameter)).collect();
        format!("{}({})", self.name, parameters.join(", "))
    }

    pub fn show_parameter(&self, parameter: &Parameter) -> String {
        if !parameter.labelled {
            return parameter.name.to_owned();
        }
        let argument = match parameter.takes {
            Takes::Value => "value".to_owned(),
            Takes::Size => "size".to_owned(),
            Takes::Times | Takes::Number => "number".to_owned(),
            Takes::Line => "line".to_owned(),
            Takes::Step => "(carry, tick) => …".to_owned(),
            Takes::Text | Takes::Separator | Takes::DecimalMark => "\"…\"".to_owned(),
            Takes::Word(words) => words.join("|"),
            Takes::Order => self.orders().iter().map(|&(word, _)| word).collect::<Vec<_>>().join("|"),
        };
        let shown = format!("{}: {argument}", parameter.name);
        if parameter.optional { format!("[{shown}]") } else { shown }
    }

    /// The family of the reduction, if `order:`, the ambient class and healing pick its kernel.
    pub fn family(&self) -> Option<Family> {
        use Meaning::*;
        match self.meaning {
            Reduce(family) => Some(family),
            Mean | Dot => Some(Family::Fold),
            Map(_) | Generate(_) | Kernel(_) | Extreme(_) | Gather | Shift | Len | Groups | CountedSource
            | FileSource | Iterate => None,
        }
    }

    /// The words that its `order:` takes, each with its kernel.
    pub fn orders(&self) -> &'static [(&'static str, Kernel)] {
        self.family().map_or(&[], Family::orders)
    }

    /// Every kernel that a call can end up with, from the weakest to the strongest.
    pub fn kernels(&self) -> Vec<Kernel> {
        if let Meaning::Kernel(kernel) = self.meaning {
            return vec![kernel];
        }
        let Some(family) = self.family() else { return Vec::new() };
        let mut kernels = vec![family.kernel_under(None)];
        kernels.extend(family.orders().iter().rev().map(|&(_, kernel)| kernel));
        kernels
    }

    /// The builtin that takes the same operands and rounds their true sum once, as `fsum` does for `sum`.
    pub(crate) fn rounded_once(&self) -> Option<&'static Builtin> {
        let Meaning::Reduce(family) = self.meaning else { return None };
        let rounded = Meaning::Kernel(family.rounded_once()?);
        BUILTINS.iter().find(|builtin| builtin.meaning == rounded)
    }

    /// Whether a call must write its labels in the order of the parameters.
    pub(crate) fn has_ordered_labels(&self) -> bool {
        self.meaning == Meaning::Map(Elementwise::Choose)
    }

    /// The length of the result, in the words of the builtin's page.
    fn length_rule(&self) -> &'static str {
        let of_reduction = |family| match family {
            Family::Fold => "1",
            Family::Scan => "that of `x`",
            Family::Keyed => "`groups`",
        };
        match self.meaning {
            Meaning::Map(_) => "that of the arguments; a scalar spreads",
            Meaning::Generate(_) | Meaning::CountedSource => "`count`",
            Meaning::Reduce(family) => of_reduction(family),
            Meaning::Kernel(kernel) => of_reduction(kernel.family()),
            Meaning::Mean | Meaning::Dot | Meaning::Extreme(_) | Meaning::Len | Meaning::Groups => "1",
            Meaning::FileSource => "the number of rows",
            Meaning::Gather => "that of `at`",
            Meaning::Shift => "that of `x`",
            Meaning::Iterate => "that of the step's result",
        }
    }

    /// The builtin's page, in Markdown.
    pub fn page(&self) -> String {
        let mut page = format!(
            "```lane\n{}\n```\n\n{}\n\nLength: {}.\n",
            self.signature(),
            self.documentation,
            self.length_rule()
        );
        let kernels = self.kernels();
        if !kernels.is_empty() {
            page += "\n| kernel | class | `order:` | grouping |\n|---|---|---|---|\n";
        }
        for kernel in kernels {
            let order =
                self.orders().iter().find(|&&(_, ordered)| ordered == kernel).map_or("", |&(word, _)| word);
            page += &format!(
                "| `{}` | {} | {order} | {} |\n",
                kernel.name(),
                kernel.class(),
                kernel.obligation()
            );
        }
        page
    }
}

const fn plain(name: &'static str) -> Parameter {
    Parameter { name, labelled: false, optional: false, takes: Takes::Value }
}

const fn labelled(name: &'static str, takes: Takes) -> Parameter {
    Parameter { name, labelled: true, optional: false, takes }
}

const fn optional(name: &'static str, takes: Takes) -> Parameter {
    Parameter { name, labelled: true, optional: true, takes }
}

const X: Parameter = plain("x");
const A: Parameter = plain("a");
const B: Parameter = plain("b");
const ORDER: Parameter = optional(ORDER_LABEL, Takes::Order);
const COUNT: Parameter = labelled("count", Takes::Size);
const KEY: Parameter = labelled("key", Takes::Value);
const GROUPS: Parameter = labelled("groups", Takes::Size);
const MISSING: Parameter = optional("missing", Takes::Number);
const SEPARATOR: Parameter = optional("separator", Takes::Separator);
const DECIMAL: Parameter = optional("decimal", Takes::DecimalMark);
const COMMENT: Parameter = optional("comment", Takes::Text);
const BLANK_ROWS: Parameter = optional("blank_rows", Takes::Word(&["skip", "keep"]));
const HEADER: Parameter = optional("header", Takes::Line);

macro_rules! builtins {
    ($($name:literal [$($parameter:expr),*] $meaning:expr, $documentation:literal;)*) => {
        pub static BUILTINS: &[Builtin] = {
            use {Elementwise as E, Meaning::*};
            &[$(Builtin { name: $name, parameters: &[$($parameter),*], meaning: $meaning, documentation: $documentation },)*]
        };
    };
}

builtins! {
    "sum" [X, ORDER] Reduce(Family::Fold),
        "Adds the elements of `x`. Without `order:`, the ambient class and healing pick the kernel.";
    "fsum" [X] Kernel(self::Kernel::FoldRounded),
        "The true sum of `x`, rounded once. It is `exact`, runs in parallel, and does not depend on the order of the rows. \
         A sum of zero is +0. Any NaN, or both infinities, give NaN.";
    "isum" [X] Kernel(self::Kernel::FoldInteger),
        "Adds whole numbers without rounding. The run fails unless every element is whole and their magnitudes add up to less than 2^53.";
    "mean" [X, ORDER] Mean, "`sum(x) / len(x)`.";
    "dot" [A, B, ORDER] Dot, "`sum(a * b)`. The products are rounded before they are added.";
    "scan" [X, ORDER] Reduce(Family::Scan),
        "The running sums of `x`. A demand raises it to `replay` at most; only `order: oracle` makes it `exact`.";
    "sum_by" [X, KEY, GROUPS, ORDER] Reduce(Family::Keyed),
        "One total for each key from 0 to `groups` − 1. `x` may be a scalar, so `sum_by(1, …)` counts rows. \
         A key that is not whole and in range fails the run.";
    "fsum_by" [X, KEY, GROUPS] Kernel(self::Kernel::KeyedRounded),
        "`fsum` of each group: `exact`, parallel, and indifferent to the order of the rows.";
    "min" [X] Extreme(self::Extreme::Min), "The least element of `x`. Any NaN gives NaN, and −0 is below +0.";
    "min" [A, B] Map(E::Min), "The lesser of `a` and `b`, element by element, by the same rules as `min(x)`.";
    "max" [X] Extreme(self::Extreme::Max), "The greatest element of `x`. Any NaN gives NaN, and +0 is above −0.";
    "max" [A, B] Map(E::Max), "The greater of `a` and `b`, element by element, by the same rules as `max(x)`.";
    "argmin" [X] Extreme(self::Extreme::ArgMin), "The lowest index that holds `min(x)`.";
    "argmax" [X] Extreme(self::Extreme::ArgMax), "The lowest index that holds `max(x)`.";
    "choose" [labelled("when", Takes::Value), labelled("then", Takes::Value), labelled("else", Takes::Value)] Map(E::Choose),
        "`then` where the mask `when` is not zero (NaN is not zero), and `else` elsewhere. Both sides are computed. \
         The labels come in this order.";
    "iterate" [labelled("times", Takes::Times), labelled("from", Takes::Value), labelled("with", Takes::Step), optional("until", Takes::Step)] Iterate,
        "Runs the step `with` for ticks 0 to `times` − 1, starting from the carry `from`, and gives the last carry. \
         After each tick, the scalar `until` sees the new carry and stops the loop if it is not zero.";
    "gather" [X, labelled("at", Takes::Value), optional("fill", Takes::Value)] Gather,
        "The elements of `x` at the indices `at`. Where one is no index of `x`, the result is the scalar `fill`; \
         without `fill:`, the run fails.";
    "shift" [X, labelled("by", Takes::Size), labelled("fill", Takes::Value)] Shift,
        "Element *i* is element *i* + `by` of `x`, or the scalar `fill` where that is outside the column.";
    "len" [X] Len, "The length of `x`. It reads no element, so it is `exact` whatever `x` is.";
    "groups" [plain("k")] Groups, "The number of distinct texts in `k`, a source read with `as: key`.";
    "range" [COUNT] Generate(Generator::Range), "0, 1, …, `count` − 1.";
    "random" [COUNT, labelled("stream", Takes::Value)] Generate(Generator::Random),
        "Uniform numbers in [0, 1) from Philox4x32-10. Each depends only on its index and on `stream`, a whole scalar from 0 to 2^53.";
    "indices" [COUNT] Generate(Generator::Indices),
        "Test data whose sum is very sensitive to order: pairs that nearly cancel. For 0, 1, 2, … use `range`.";
    "integers" [COUNT] Generate(Generator::Integers), "Test data: whole numbers of alternating sign, whose sum is the same in any order.";
    "source" [COUNT] CountedSource,
        "Stands in for outside data: like `indices`, but seeded by `--world`. A demand that reads it needs `@bless`.";
    "source" [labelled("file", Takes::Text), optional("column", Takes::Text), MISSING, optional("as", Takes::Word(&["key"])),
              SEPARATOR, DECIMAL, COMMENT, BLANK_ROWS, HEADER] FileSource,
        "Reads a `.npy` file, or one `column` of a CSV file. The path is relative to the `.lane` file. `missing` stands in for \
         empty cells and for words such as `NA`; it is a number, `nan` or `inf`. `as: key` reads texts as keys 0, 1, … in \
         their byte order. `separator` and `decimal` say what is otherwise worked out from the file. Lines that start \
         with the mark `comment` are skipped. `blank_rows` says whether a row of separators alone is left out or is a \
         row of gaps. `header` is the line of the names, or 0 if there is none and the columns are `c1`, `c2`, …. \
         A demand that reads it needs `@bless`.";
    "abs" [X] Map(E::Abs), "The magnitude of each element.";
    "isnan" [X] Map(E::IsNan), "1 where an element is NaN, and 0 elsewhere.";
    "sqrt" [X] Map(E::Sqrt), "The correctly rounded square root.";
    "floor" [X] Map(E::Floor), "Rounds toward −∞.";
    "ceil" [X] Map(E::Ceil), "Rounds toward +∞.";
    "trunc" [X] Map(E::Trunc), "Rounds toward zero.";
    "round" [X] Map(E::Round), "Rounds to the nearest whole number, and a tie to the even one.";
    "fma" [A, B, plain("c")] Map(E::Fma), "`a * b + c`, rounded once. Nothing else is ever fused.";
    "mod" [A, B] Map(E::Mod), "The remainder of `a / b` with the sign of `a`, as C's `fmod`.";
    "exp" [X] Map(E::Exp), "e to the power `x`, within 1 ulp, and the same on every machine.";
    "log" [X] Map(E::Log), "The natural logarithm, within 1 ulp, and the same on every machine.";
    "sin" [X] Map(E::Sin), "The sine of `x` radians, within 1 ulp, and the same on every machine.";
    "cos" [X] Map(E::Cos), "The cosine of `x` radians, within 1 ulp, and the same on every machine.";
    "tanh" [X] Map(E::Tanh), "The hyperbolic tangent, within 3 ulps, and the same on every machine.";
    "expm1" [X] Map(E::Expm1), "`exp(x) - 1`, accurate even near zero: within 1 ulp, and the same on every machine.";
    "log1p" [X] Map(E::Log1p), "`log(1 + x)`, accurate even near zero: within 1 ulp, and the same on every machine.";
    "erf" [X] Map(E::Erf), "The error function, within 1 ulp, and the same on every machine.";
    "pow" [A, B] Map(E::Pow), "`a` to the power `b`, within 1 ulp, and the same on every machine.";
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
