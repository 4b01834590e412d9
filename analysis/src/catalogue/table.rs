//! The declaration of every builtin.

use lanekeeper_lattice::columnwise::Columnwise as C;
use lanekeeper_lattice::operation::{Arrangement, Extreme, Generator};
use lanekeeper_lattice::scalar::Elementwise as E;

use super::{
    AXIS_LABEL, Builtin, GROUPS_LABEL, KEY_LABEL, MASK_LABEL, Meaning, ORDER_LABEL, Parameter, Takes,
};

const fn plain(name: &'static str) -> Parameter {
    Parameter { name, labelled: false, optional: false, repeats: false, takes: Takes::Value }
}

const fn labelled(name: &'static str, takes: Takes) -> Parameter {
    Parameter { labelled: true, takes, ..plain(name) }
}

const fn optional(name: &'static str, takes: Takes) -> Parameter {
    Parameter { optional: true, ..labelled(name, takes) }
}

const X: Parameter = plain("x");
const A: Parameter = plain("a");
const B: Parameter = plain("b");
const MORE: Parameter = Parameter { optional: true, repeats: true, ..plain("…") };
const COUNTED_MASK: Parameter = Parameter { optional: true, ..plain("mask") };
const ORDER: Parameter = optional(ORDER_LABEL, Takes::Order);
const WHERE: Parameter = optional(MASK_LABEL, Takes::Value);
const KEY: Parameter = optional(KEY_LABEL, Takes::Value);
const REQUIRED_KEY: Parameter = labelled(KEY_LABEL, Takes::Value);
const GROUPS: Parameter = optional(GROUPS_LABEL, Takes::Size);
const AXIS: Parameter = optional(AXIS_LABEL, Takes::Axis);
const COUNT: Parameter = labelled("count", Takes::Size);
const WIDTH: Parameter = labelled("width", Takes::Size);
const FILL: Parameter = optional("fill", Takes::Value);
const SEED: Parameter = labelled("from", Takes::Value);
const STEP: Parameter = labelled("with", Takes::Step);
const MISSING: Parameter = optional("missing", Takes::Number);
const SEPARATOR: Parameter = optional("separator", Takes::Separator);
const DECIMAL: Parameter = optional("decimal", Takes::DecimalMark);
const COMMENT: Parameter = optional("comment", Takes::Text);
const BLANK_ROWS: Parameter = optional("blank_rows", Takes::Word(&["skip", "keep"]));
const HEADER: Parameter = optional("header", Takes::Line);

macro_rules! builtins {
    ($($name:literal [$($parameter:expr),*] $meaning:expr, $documentation:literal;)*) => {
        pub static BUILTINS: &[Builtin] = {
            use Meaning::*;
            &[$(Builtin { name: $name, parameters: &[$($parameter),*], meaning: $meaning, documentation: $documentation },)*]
        };
    };
}

builtins! {
    "sum" [X, WHERE, KEY, GROUPS, AXIS, ORDER] Columnwise(C::Sum),
        "Adds the elements of `x`. Without `order:`, the ambient class and healing pick the kernel.";
    "fsum" [X, WHERE, KEY, GROUPS, AXIS] Columnwise(C::RoundedSum),
        "The true sum of `x`, rounded once. It is `exact`, runs in parallel, and does not depend on the order of the rows. \
         A sum of zero is +0. Any NaN, or both infinities, give NaN.";
    "isum" [X, WHERE, AXIS] Columnwise(C::IntegerSum),
        "Adds whole numbers without rounding. The run fails unless every element is whole and their magnitudes add up to less than 2^53.";
    "count" [COUNTED_MASK, KEY, GROUPS, AXIS] Columnwise(C::Count),
        "The number of rows where `mask` is not zero (NaN is not zero). With `key:`, the mask may be left out, and every row counts.";
    "mean" [X, WHERE, KEY, GROUPS, AXIS, ORDER] Columnwise(C::Mean),
        "The `sum` of `x`, divided by the number of rows that take part. With no such row it is NaN.";
    "fmean" [X, WHERE, KEY, GROUPS, AXIS] Columnwise(C::RoundedMean),
        "The true mean of `x`, rounded once. Equal values have that value as their mean, and finite ones have a finite mean. \
         With no rows it is NaN.";
    "variance" [X, labelled("ddof", Takes::Value), WHERE, KEY, GROUPS, AXIS, ORDER] Columnwise(C::Variance),
        "`sum(e * e) / (n - ddof)`, where `e` is `x - mean(x)` and `n` rows take part. It is NaN where `n <= ddof`. \
         Write `ddof: 1` for a sample, and `ddof: 0` for a whole population. One `order:` holds for both sums.";
    "dot" [A, B, WHERE, KEY, GROUPS, AXIS, ORDER] Columnwise(C::Dot), "`sum(a * b)`. The products are rounded before they are added.";
    "scan" [X, WHERE, KEY, GROUPS, AXIS, ORDER] Columnwise(C::Scan),
        "The running sums of `x`. A demand raises it to `replay` at most; only `order: oracle` makes it `exact`. \
         With `key:`, each row holds its own group's running sum, which is always `exact` and takes no `order:`.";
    "sum_by" [X, WHERE, REQUIRED_KEY, GROUPS, ORDER] Columnwise(C::Sum),
        "One total for each group, as `sum` gives with `key:`. `x` may be a scalar, so `sum_by(1, …)` counts rows.";
    "fsum_by" [X, WHERE, REQUIRED_KEY, GROUPS] Columnwise(C::RoundedSum),
        "`fsum` of each group: `exact`, parallel, and indifferent to the order of the rows.";
    "min" [X, WHERE, KEY, GROUPS, AXIS] Columnwise(C::Extreme(Extreme::Min)),
        "The least element of `x`. Any NaN gives NaN, as does having no rows, and −0 is below +0.";
    "min" [A, B] Map(E::Min), "The lesser of `a` and `b`, element by element, by the same rules as `min(x)`.";
    "max" [X, WHERE, KEY, GROUPS, AXIS] Columnwise(C::Extreme(Extreme::Max)),
        "The greatest element of `x`. Any NaN gives NaN, as does having no rows, and +0 is above −0.";
    "max" [A, B] Map(E::Max), "The greater of `a` and `b`, element by element, by the same rules as `max(x)`.";
    "argmin" [X, WHERE, KEY, GROUPS, AXIS] Columnwise(C::Extreme(Extreme::ArgMin)),
        "The lowest index that holds `min(x)`, or NaN if no row takes part. It counts all the rows of `x`.";
    "argmax" [X, WHERE, KEY, GROUPS, AXIS] Columnwise(C::Extreme(Extreme::ArgMax)),
        "The lowest index that holds `max(x)`, or NaN if no row takes part. It counts all the rows of `x`.";
    "quantile" [X, labelled("at", Takes::Value), WHERE, KEY, GROUPS, AXIS] Columnwise(C::Quantile),
        "The value at position `(n - 1) * at` of the `n` sorted rows, interpolated linearly between its two neighbours. \
         `at` is a scalar from 0 to 1, or the run fails. Any NaN gives NaN, as does having no rows.";
    "median" [X, WHERE, KEY, GROUPS, AXIS] Columnwise(C::Median), "`quantile(x, at: 0.5)`.";
    "sort" [X, AXIS] Columnwise(C::Sort), "The elements in ascending order, with −0 before +0 and NaN last.";
    "argsort" [X, AXIS] Columnwise(C::ArgSort), "The index of each element of `sort(x)` in `x`. Equal elements keep their order.";
    "choose" [labelled("when", Takes::Value), labelled("then", Takes::Value), labelled("else", Takes::Value)] Map(E::Choose),
        "`then` where the mask `when` is not zero (NaN is not zero), and `else` elsewhere. Both sides are computed. \
         The labels come in this order.";
    "not" [X] Map(E::Not), "1 where an element is zero, and 0 elsewhere. NaN is not zero.";
    "iterate" [labelled("times", Takes::Times), SEED, STEP, optional("until", Takes::Step)] Iterate,
        "Runs the step `with` for ticks 0 to `times` − 1, starting from the carry `from`, and gives the last carry. \
         `times` is a size from 1 to 2147483647. \
         After each tick, the scalar `until` sees the new carry and stops the loop if it is not zero.";
    "accumulate" [X, SEED, STEP] Accumulate,
        "Runs the step `with` on each row of `x` in turn, starting from the carry `from`. Row *i* of the result is the \
         carry after step *i*, so a carry has one row. `x` and the carry may be records; the fields of `x` then have \
         equal rows. `accumulate(price, from: -inf, with: (peak, p) => max(peak, p))` is a running maximum.";
    "gather" [X, labelled("at", Takes::Value), FILL, AXIS] Columnwise(C::Gather),
        "The rows of `x` at the indices `at`, which `x[at]` also gives. Where one is no index of `x`, the result is the \
         scalar `fill`; without `fill:`, the run fails.";
    "shift" [X, labelled("by", Takes::Size), labelled("fill", Takes::Value), AXIS] Columnwise(C::Shift),
        "Row *i* is row *i* + `by` of `x`, or the scalar `fill` where there is no such row.";
    "matmul" [A, B, ORDER] Product,
        "The matrix product `a @ b`. Element (*i*, *j*) has the bits of the `dot` of row *i* of `a` and column *j* of `b`, so the \
         width of `a` must equal the rows of `b`. Every order is parallel over the elements of the result. Only `fold_free` \
         may fuse a product with an addition.";
    "solve" [A, B] Solve,
        "The `x` for which `a @ x` is `b`, where `a` is square. It uses Gaussian elimination with partial pivoting, in one \
         fixed order and with nothing fused. A zero pivot fails the run.";
    "transpose" [X] Arrange(Arrangement::Transpose), "Turns rows into columns.";
    "reshape" [X, WIDTH] Arrange(Arrangement::Reshape),
        "The elements of `x`, read row by row, in rows of `width`, which must divide their number.";
    "beside" [A, B, MORE] Arrange(Arrangement::Beside), "Places two or more values side by side. Their rows must agree, except that one row spreads.";
    "windows" [X, WIDTH, FILL] Arrange(Arrangement::Windows),
        "Row *i* holds elements *i* − `width` + 1 to *i* of the column `x`, with the scalar `fill`, or else NaN, before its start. \
         `mean(windows(x, width: 20), axis: 1)` is a rolling mean in which no window is spoilt by an earlier one.";
    "len" [X] Len, "The number of rows of `x`. It reads no element, so it is `exact` whatever `x` is.";
    "width" [X] Width, "The number of columns of `x`. It reads no element, so it is `exact` whatever `x` is.";
    "groups" [plain("k")] Groups, "The number of labels of `k`, a key or a table field.";
    "key" [A, MORE] Key,
        "Numbers the groups of one or more table fields or keys, and keeps a label for each. The groups are the combinations \
         that occur, sorted by the first argument, then by the second. A field's labels are sorted by value if all are \
         numbers, and otherwise by their bytes; the empty label comes first.";
    "lookup" [X, KEY, labelled("at", Takes::Value), FILL] Lookup,
        "For each row of `at`, the row of `x` whose `key` has the same label. `key` and `at` are table fields or keys. Without \
         `key:`, `x` is per group, and the labels of its groups are used; `at` may be per group too. A label that `key` \
         repeats fails the run. So does one that it lacks, unless there is a scalar `fill`.";
    "date" [Parameter { takes: Takes::Date, ..plain("text") }] Date,
        "The days from 1970-01-01 to an ISO 8601 date or time, such as `\"1998-09-02\"` or `\"1998-09-02T06:00:00\"`, rounded \
         once. A time is in UTC unless it says otherwise. A column of dates is read as the same numbers.";
    "range" [COUNT] Generate(Generator::Range), "0, 1, …, `count` − 1.";
    "random" [COUNT, labelled("stream", Takes::Value)] Generate(Generator::Random),
        "Uniform numbers in [0, 1) from Philox4x32-10. Each depends only on its index and on `stream`, a whole scalar from 0 to 2^53.";
    "indices" [COUNT] Generate(Generator::Indices),
        "Test data whose sum is very sensitive to order: pairs that nearly cancel. For 0, 1, 2, … use `range`.";
    "integers" [COUNT] Generate(Generator::Integers), "Test data: whole numbers of alternating sign, whose sum is the same in any order.";
    "table" [labelled("file", Takes::Text), MISSING, SEPARATOR, DECIMAL, COMMENT, BLANK_ROWS, HEADER] Table,
        "A CSV or Parquet file, whose columns are read as fields: `t.unit_price` is the column `Unit Price`, since names match \
         apart from letter case, blanks and `_`. A table can be bound, and passed to a `Record` parameter. The path and \
         the options are those of `source`. A demand that reads a field needs `@bless` on the table.";
    "source" [labelled("file", Takes::Text), optional("column", Takes::Text), MISSING, optional("as", Takes::Word(&["key", "matrix"])),
              optional("from", Takes::Text), optional("to", Takes::Text), SEPARATOR, DECIMAL, COMMENT, BLANK_ROWS, HEADER] FileSource,
        "Reads a `.npy` file of up to two dimensions, or one `column` of a CSV or Parquet file. The path is relative to the `.lane` file. `missing` stands in for \
         empty cells and for words such as `NA`; it is a number, `nan` or `inf`. `as: key` reads texts as keys 0, 1, … in \
         their byte order. `as: matrix` reads all the columns of such a file, or those from the one named `from` to the one \
         named `to`. `separator` and `decimal` say what is otherwise worked out from the file. Lines that start \
         with the mark `comment` are skipped. `blank_rows` says whether a row of separators alone is left out or is a \
         row of gaps. `header` is the line of the names, or 0 if there is none and the columns are `c1`, `c2`, …. \
         A demand that reads it needs `@bless`.";
    "source" [COUNT] CountedSource,
        "Stands in for outside data: like `indices`, but seeded by `--world`. A demand that reads it needs `@bless`.";
    "abs" [X] Map(E::Abs), "The magnitude of each element.";
    "isnan" [X] Map(E::IsNan), "1 where an element is NaN, and 0 elsewhere.";
    "sqrt" [X] Map(E::Sqrt), "The correctly rounded square root.";
    "floor" [X] Map(E::Floor), "Rounds toward −∞.";
    "ceil" [X] Map(E::Ceil), "Rounds toward +∞.";
    "trunc" [X] Map(E::Trunc), "Rounds toward zero.";
    "round" [X] Map(E::Round), "Rounds to the nearest whole number, and a tie to the even one.";
    "fma" [A, B, plain("c")] Map(E::Fma), "`a * b + c`, rounded once. Nothing else is ever fused, apart from a free `@`.";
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
