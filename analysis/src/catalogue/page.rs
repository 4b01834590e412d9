//! The words for a builtin: how a call is written, and its page in the editor and in the reference.

use lanekeeper_lattice::columnwise::Columnwise;
use lanekeeper_lattice::operation::Arrangement;

use super::{AXIS_LABEL, Builtin, KEY_LABEL, MASK_LABEL, Meaning, Parameter, Takes};

/// The labels that mean the same in every builtin that takes them, each with what it does.
pub const SHARED_LABELS: [(&str, &str); 3] = [
    (MASK_LABEL, "Leaves out the rows where the mask is zero, whatever they hold."),
    (
        KEY_LABEL,
        "Works on each group of rows, numbered from 0 to `groups` − 1. A key that is not whole and in range fails the \
         run, even in a row that is left out. `groups:` may be left out if it is a table field, the result of `key`, or a \
         source read `as: key`; the rows of the result then carry its labels.",
    ),
    (AXIS_LABEL, "With 1, works on each row instead of each column, so that no row depends on the others."),
];

impl Builtin {
    /// How a call is written, as in `shift(x, by: size, fill: value, [axis: 0|1])`.
    pub fn signature(&self) -> String {
        let parameters: Vec<_> =
            self.parameters.iter().map(|parameter| self.show_parameter(parameter)).collect();
        format!("{}({})", self.name, parameters.join(", "))
    }

    pub fn show_parameter(&self, parameter: &Parameter) -> String {
        let shown = if parameter.labelled {
            format!("{}: {}", parameter.name, self.show_argument(parameter.takes))
        } else if parameter.takes == Takes::Date {
            self.show_argument(parameter.takes)
        } else {
            parameter.name.to_owned()
        };
        if parameter.optional && !parameter.repeats { format!("[{shown}]") } else { shown }
    }

    pub(crate) fn show_argument(&self, takes: Takes) -> String {
        match takes {
            Takes::Value => "value".to_owned(),
            Takes::Size | Takes::Times => "size".to_owned(),
            Takes::Number => "number".to_owned(),
            Takes::Line => "line".to_owned(),
            Takes::Axis => "0|1".to_owned(),
            Takes::Step => format!("({}) => …", self.step_parameters().join(", ")),
            Takes::Text | Takes::Date | Takes::Separator | Takes::DecimalMark => "\"…\"".to_owned(),
            Takes::Word(words) => words.join("|"),
            Takes::Order => self.orders().iter().map(|&(word, _)| word).collect::<Vec<_>>().join("|"),
        }
    }

    fn shape_rule(&self) -> &'static str {
        match self.meaning {
            Meaning::Map(_) => "that of the arguments, where one row or one column spreads",
            Meaning::Generate(_) | Meaning::CountedSource => "a column of `count` rows",
            Meaning::Columnwise(function) => self.columnwise_shape_rule(function),
            Meaning::Product => "the rows of `a`, and the width of `b`",
            Meaning::Arrange(Arrangement::Transpose) => "that of `x`, with rows and width swapped",
            Meaning::Arrange(Arrangement::Reshape) => "as many rows of `width` as the elements fill",
            Meaning::Arrange(Arrangement::Windows) => "the rows of `x`, and `width`",
            Meaning::Arrange(Arrangement::Beside) => "the rows of the arguments, and the sum of their widths",
            Meaning::Solve => "that of `b`",
            Meaning::Len | Meaning::Width | Meaning::Groups | Meaning::Date => "a scalar",
            Meaning::Table => "a column for each field that is read",
            Meaning::Key => "a column with the rows of the arguments",
            Meaning::Lookup => "the rows of `at`, and the width of `x`",
            Meaning::FileSource => "that of the data",
            Meaning::Iterate => "that of the step's result",
            Meaning::Accumulate => "the rows of `x`, and the width of the step's result",
        }
    }

    fn columnwise_shape_rule(&self, function: Columnwise) -> &'static str {
        use Columnwise::*;
        match function {
            Scan | Sort | ArgSort | Shift => "that of `x`",
            Gather => "the rows of `at`, and the width of `x`",
            Sum | RoundedSum | IntegerSum | Dot | Mean | RoundedMean | Variance | Count | Extreme(_)
            | Quantile | Median => match self.parameter(KEY_LABEL) {
                None => "one row, with an element for each column",
                Some(key) if key.optional => {
                    "one row, or one for each group, with an element for each column"
                }
                Some(_) => "one row for each group, with an element for each column",
            },
        }
    }

    /// The builtin's page in an editor, in Markdown.
    pub fn page(&self) -> String {
        let mut page = self.reference();
        let mut labels = String::new();
        for (label, meaning) in SHARED_LABELS {
            // The `key:` of a `lookup` groups nothing.
            if self.meaning != Meaning::Lookup && self.parameter(label).is_some() {
                labels += &format!("- `{label}:` {meaning}\n");
            }
        }
        if !labels.is_empty() {
            page += &format!("\n{labels}");
        }
        page
    }

    /// The builtin's section of the reference, which explains [`SHARED_LABELS`] once for all.
    pub fn reference(&self) -> String {
        let mut page = format!(
            "```lane\n{}\n```\n\n{}\n\nShape: {}.\n",
            self.signature(),
            self.documentation,
            self.shape_rule()
        );
        let mut rows = String::new();
        for keyed in [false, true] {
            let orders = self.orders_with(keyed);
            for kernel in self.kernels(keyed) {
                let order =
                    orders.iter().find(|&&(_, ordered)| ordered == kernel).map_or("", |&(word, _)| word);
                let condition = if keyed && !self.requires_key() { ", with `key:`" } else { "" };
                rows += &format!(
                    "| `{}`{condition} | {} | {order} | {} |\n",
                    kernel.name(),
                    kernel.class(),
                    kernel.obligation()
                );
            }
        }
        if !rows.is_empty() {
            page += &format!("\n| kernel | class | `order:` | grouping |\n|---|---|---|---|\n{rows}");
        }
        page
    }
}
