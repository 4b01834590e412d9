//! The names of NumPy, pandas and `math`, each with our spelling. No name here is ever taken for a misspelt builtin.

/// What some of Python's names are written as here.
pub(super) struct Translation {
    /// The names, with blanks between. `f()` is called and `f` is not. `.f` follows a value, and `np.f` a library.
    /// A call without either prefix stands for all three forms, unless the name also has a row with a prefix.
    names: &'static str,
    /// Python's parameters, with blanks between. The value before a method is the first.
    pub(super) parameters: &'static str,
    /// Our text, in terms of the parameters, or empty if there is none. `NAME` is the name that was written.
    /// `{axis}` passes on an `axis` if there is one, and `{ddof}` a `ddof`, or else each of 0 and 1.
    pub(super) spelling: &'static str,
    pub(super) agreement: Agreement,
    pub(super) note: &'static str,
}

/// When the spelling means what Python does, so that it can be a fix.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Agreement {
    Always,
    /// Without `axis`, NumPy works on all the elements of a matrix, where a builtin works on each column.
    Flattened,
    /// Without `axis`, the two differ on a matrix.
    Columns,
    /// The spelling is only an example.
    Never,
}

/// The rows for `name`, which has the `prefix` of its form.
pub(super) fn translations(prefix: &str, name: &str, is_call: bool) -> Vec<&'static Translation> {
    let rows = |key: String| -> Vec<_> {
        TRANSLATIONS.iter().filter(|row| row.names.split_whitespace().any(|name| name == key)).collect()
    };
    let suffix = if is_call { "()" } else { "" };
    let own = rows(format!("{prefix}{name}{suffix}"));
    if own.is_empty() && is_call { rows(format!("{name}()")) } else { own }
}

const fn same(names: &'static str, parameters: &'static str, spelling: &'static str) -> Translation {
    Translation { names, parameters, spelling, agreement: Agreement::Always, note: "" }
}

const fn flattened(names: &'static str, parameters: &'static str, spelling: &'static str) -> Translation {
    Translation { agreement: Agreement::Flattened, ..same(names, parameters, spelling) }
}

const fn columns(names: &'static str, parameters: &'static str, spelling: &'static str) -> Translation {
    Translation { agreement: Agreement::Columns, ..same(names, parameters, spelling) }
}

const fn like(names: &'static str, spelling: &'static str) -> Translation {
    Translation { agreement: Agreement::Never, ..same(names, "", spelling) }
}

const fn absent(names: &'static str, note: &'static str) -> Translation {
    like(names, "").noting(note)
}

impl Translation {
    const fn noting(self, note: &'static str) -> Self {
        Self { note, ..self }
    }
}

const DDOF: &str = "NumPy's default is `ddof: 0`, and that of pandas is `ddof: 1`.";
const LAST_BITS: &str = "Its last bits may differ from NumPy's.";
const SKIPS_NAN: &str = "Unlike pandas, it does not skip a NaN.";
const NO_BUILTIN: &str = "No builtin computes it.";

#[rustfmt::skip]
const TRANSLATIONS: &[Translation] = &[
    // Values
    same("True true", "", "1"),
    same("False false", "", "0"),
    like("None null np.NA", "nan").noting("Find it with `isnan(x)`."),
    same("np.nan np.NaN np.NAN", "", "nan"),
    same("np.inf np.Inf np.infty", "", "inf"),
    same("np.pi", "", "pi"),
    same("np.tau", "", "2 * pi"),
    same("np.e", "", "2.718281828459045"),
    absent("int float np.float64 np.float32 np.int64 np.int32", "Every number is a binary64 float."),
    // Shapes
    same(".T transpose()", "x", "transpose(x)"),
    same(".shape[0] len()", "x", "len(x)"),
    same(".shape[1]", "x", "width(x)"),
    like(".shape shape() .ndim ndim()", "len(x)").noting("That is the rows, and `width(x)` is the columns."),
    flattened(".size size()", "x", "len(x)"),
    same(".values to_numpy() copy() array() asarray() Series() float() float64() item() tolist()", "x", "x"),
    same("ravel() flatten()", "x", "reshape(x, width: 1)"),
    like("reshape() resize() lreshape()", "reshape(x, width: 3)"),
    like("column_stack() hstack() stack()", "beside(a, b)"),
    like("concatenate() concat() vstack() append()", "transpose(beside(transpose(a), transpose(b)))"),
    like("DataFrame() dict() zip()", "{a: x, b: y}"),
    like(".iloc .loc loc() take()", "x[i]").noting("It picks rows by number. For a mask, use `where:`."),
    like("head()", "x[range(count: 5)]"),
    like("tail()", "x[range(count: 5) + len(x) - 5]"),
    columns("flip() flipud() reversed()", "x", "x[len(x) - 1 - range(count: len(x))]"),
    // New values
    same("arange()", "n", "range(count: n)"),
    same("arange()", "start stop", "start + range(count: ceil(stop - start))"),
    same("arange()", "start stop step", "start + step * range(count: ceil((stop - start) / step))"),
    same("linspace()", "start stop num", "start + range(count: num) * ((stop - start) / (num - 1))").noting(LAST_BITS),
    same("zeros()", "n", "0 * range(count: n)"),
    same("ones()", "n", "1 + 0 * range(count: n)"),
    same("full()", "n fill_value", "fill_value + 0 * range(count: n)"),
    columns("zeros_like()", "x", "0 * range(count: len(x))"),
    columns("ones_like()", "x", "1 + 0 * range(count: len(x))"),
    same("eye() identity()", "n", "range(count: n) == transpose(range(count: n))"),
    like("enumerate() np.indices()", "range(count: len(x))"),
    like("rand() uniform() default_rng() seed() Random() np.random()", "random(count: n, stream: 1)")
        .noting("The numbers are uniform in [0, 1), and the stream stands for a seed."),
    like("randn() normal() standard_normal()", "sqrt(-2 * log(1 - random(count: n, stream: 1))) * cos(2 * pi * random(count: n, stream: 2))"),
    like("randint() np.integers()", "floor(k * random(count: n, stream: 1))"),
    like("choice() sample()", "x[floor(len(x) * random(count: n, stream: 1))]"),
    like("shuffle() permutation()", "x[argsort(random(count: len(x), stream: 1))]"),
    same("read_csv() read_parquet()", "path", "table(file: path)"),
    same("load()", "path", "source(file: path)"),
    like("loadtxt() genfromtxt()", "source(file: \"m.csv\", as: matrix)"),
    like("to_datetime() datetime64() Timestamp()", "date(\"1998-09-02\")").noting("A column of ISO dates is read as days."),
    absent("print() to_csv() to_parquet() save() savetxt()", "`lane run` prints what `main` returns, and `--output` saves it."),
    // Element by element
    same("abs() sqrt() floor() ceil() trunc() round() exp() expm1() log() log1p() sin() cos() tanh() erf() isnan()", "x", "NAME(x)"),
    same("fma()", "a b c", "fma(a, b, c)"),
    same("absolute() fabs()", "x", "abs(x)"),
    same("rint() around()", "x", "round(x)"),
    same("round() around()", "x decimals", "round(x * 10 ** decimals) / 10 ** decimals"),
    same("int() fix()", "x", "trunc(x)"),
    absent("astype() long() short() ushort() integer()", "Every number is a binary64 float, and `trunc(x)` drops a fraction."),
    same("square()", "x", "x ** 2"),
    same("power() pow()", "a b", "a ** b"),
    same("negative()", "x", "-x"),
    same("reciprocal()", "x", "1 / x"),
    same("add()", "a b", "a + b"),
    same("subtract() sub()", "a b", "a - b"),
    same("multiply() mul()", "a b", "a * b"),
    same("divide() div() true_divide()", "a b", "a / b"),
    like("floor_divide() floordiv() divmod()", "floor(a / b)"),
    same("fmod()", "a b", "mod(a, b)"),
    like("mod() remainder() rmod()", "mod(a, b)").noting("It has the sign of `a`, where Python's `%` has that of `b`."),
    like("modf()", "x - trunc(x)"),
    same("isqrt()", "x", "floor(sqrt(x))"),
    same("sign()", "x", "choose(when: isnan(x), then: nan, else: (x > 0) - (x < 0))"),
    same("maximum()", "a b", "max(a, b)"),
    same("minimum()", "a b", "min(a, b)"),
    same("fmax()", "a b", "choose(when: isnan(a) or b > a, then: b, else: a)"),
    same("fmin()", "a b", "choose(when: isnan(a) or b < a, then: b, else: a)"),
    same("clip() clamp()", "x lower upper", "min(max(x, lower), upper)"),
    same(".clip()", "x lower upper", "min(max(x, lower), upper)"),
    same(".clip()", "x lower", "max(x, lower)"),
    same(".clip()", "x upper", "min(x, upper)"),
    same("tan()", "x", "sin(x) / cos(x)").noting(LAST_BITS),
    same("sinh()", "x", "(expm1(x) - expm1(-x)) / 2").noting(LAST_BITS),
    same("cosh()", "x", "(exp(x) + exp(-x)) / 2").noting(LAST_BITS),
    same("atanh() arctanh()", "x", "(log1p(x) - log1p(-x)) / 2").noting(LAST_BITS),
    like("log2()", "log(x) / log(2)").noting("It can miss a whole number by the last bit."),
    like("log10()", "log(x) / log(10)").noting("It can miss a whole number by the last bit."),
    same("log()", "x base", "log(x) / log(base)"),
    same("ln()", "x", "log(x)"),
    same("exp2()", "x", "2 ** x"),
    same("expit() sigmoid()", "x", "1 / (1 + exp(-x))"),
    like("erfc()", "1 - erf(x)").noting("It loses its digits where `x` is large."),
    like("hypot()", "sqrt(a * a + b * b)"),
    like("cbrt()", "x ** (1 / 3)").noting("It is NaN where `x` is negative."),
    like("sinc()", "sin(pi * x) / (pi * x)").noting("It is NaN at 0."),
    same("radians() deg2rad()", "x", "x * (pi / 180)"),
    same("degrees() rad2deg()", "x", "x * (180 / pi)"),
    // Conditions
    same("where()", "c a b", "choose(when: c, then: a, else: b)"),
    same(".where()", "x cond other", "choose(when: cond, then: x, else: other)"),
    same(".where()", "x cond", "choose(when: cond, then: x, else: nan)"),
    same(".mask()", "x cond other", "choose(when: cond, then: other, else: x)"),
    like("select() np.choose() replace()", "choose(when: c, then: a, else: b)"),
    same("logical_and()", "a b", "a and b"),
    same("logical_or()", "a b", "a or b"),
    same("logical_not()", "x", "not(x)"),
    same("isna() isnull()", "x", "isnan(x)"),
    same("notna() notnull()", "x", "not(isnan(x))"),
    same("isfinite()", "x", "abs(x) < inf"),
    same("isinf()", "x", "abs(x) == inf"),
    same("between()", "x left right", "x >= left and x <= right"),
    same("fillna()", "x value", "choose(when: isnan(x), then: value, else: x)"),
    like("nan_to_num()", "choose(when: isnan(x), then: 0, else: x)"),
    like("isin()", "x == 1 or x == 2"),
    like("isclose() allclose()", "abs(a - b) <= 1e-8 + 1e-5 * abs(b)"),
    like("dropna()", "sum(x, where: not(isnan(x)))").noting("Rows are never dropped, but each reduction can leave them out."),
    like("argwhere() nonzero() flatnonzero() filter() query() compress() extract()", "sum(x, where: mask)")
        .noting("No length depends on the data, but each reduction can leave rows out."),
    // Reductions
    flattened("sum() mean() min() max() argmin() argmax() median() fsum()", "x", "NAME(x{axis})"),
    same(".median()", "x", "median(x{axis})").noting(SKIPS_NAN),
    flattened("amin()", "x", "min(x{axis})"),
    flattened("amax()", "x", "max(x{axis})"),
    same("idxmin()", "x", "argmin(x{axis})").noting(SKIPS_NAN),
    same("idxmax()", "x", "argmax(x{axis})").noting(SKIPS_NAN),
    flattened("average() avg()", "x", "mean(x{axis})"),
    columns("average()", "x weights", "dot(x, weights) / sum(weights)"),
    flattened("ptp()", "x", "max(x{axis}) - min(x{axis})"),
    flattened("var()", "x", "variance(x{ddof}{axis})").noting(DDOF),
    flattened("std()", "x", "sqrt(variance(x{ddof}{axis}))").noting(DDOF),
    flattened("np.var() pvariance()", "x", "variance(x, ddof: 0{axis})"),
    flattened("np.var()", "x ddof", "variance(x, ddof: ddof{axis})"),
    flattened("np.std() pstdev()", "x", "sqrt(variance(x, ddof: 0{axis}))"),
    flattened("np.std()", "x ddof", "sqrt(variance(x, ddof: ddof{axis}))"),
    same("stdev()", "x", "sqrt(variance(x, ddof: 1))"),
    same("sem()", "x", "sqrt(variance(x, ddof: 1) / len(x))").noting(SKIPS_NAN),
    flattened("quantile()", "x q", "quantile(x, at: q{axis})"),
    same(".quantile()", "x q", "quantile(x, at: q{axis})").noting(SKIPS_NAN),
    flattened("percentile()", "x q", "quantile(x, at: q / 100{axis})"),
    like("quantiles()", "quantile(x, at: 0.25)"),
    flattened("nansum()", "x", "sum(x, where: not(isnan(x)){axis})"),
    flattened("nanmean()", "x", "mean(x, where: not(isnan(x)){axis})"),
    flattened("nanmin()", "x", "min(x, where: not(isnan(x)){axis})"),
    flattened("nanmax()", "x", "max(x, where: not(isnan(x)){axis})"),
    flattened("nanargmin()", "x", "argmin(x, where: not(isnan(x)){axis})"),
    flattened("nanargmax()", "x", "argmax(x, where: not(isnan(x)){axis})"),
    flattened("nanmedian()", "x", "median(x, where: not(isnan(x)){axis})"),
    flattened("nanquantile()", "x q", "quantile(x, at: q, where: not(isnan(x)){axis})"),
    flattened("nanvar()", "x", "variance(x, ddof: 0, where: not(isnan(x)){axis})"),
    flattened("nanstd()", "x", "sqrt(variance(x, ddof: 0, where: not(isnan(x)){axis}))"),
    flattened("count_nonzero()", "x", "count(x{axis})"),
    same(".count()", "x", "count(not(isnan(x)){axis})"),
    flattened("any()", "x", "count(x{axis}) > 0"),
    flattened("all()", "x", "count(not(x){axis}) == 0"),
    flattened("prod() product()", "x", "accumulate(x, from: 1, with: (p, row) => p * row)[len(x) - 1]"),
    like("gmean()", "exp(mean(log(x)))"),
    like("hmean()", "1 / mean(1 / x)"),
    like("cov() covariance() Covariance()", "dot(a - mean(a), b - mean(b)) / (len(a) - 1)"),
    like("corr() corrcoef()", "mean((a - mean(a)) * (b - mean(b))) / sqrt(variance(a, ddof: 0) * variance(b, ddof: 0))"),
    // Along the rows
    flattened("cumsum()", "x", "scan(x{axis})"),
    flattened("cumprod()", "x", "accumulate(x, from: 1, with: (p, row) => p * row)"),
    same("cummax() np.maximum.accumulate()", "x", "accumulate(x, from: -inf, with: (peak, row) => max(peak, row))").noting(SKIPS_NAN),
    same("cummin() np.minimum.accumulate()", "x", "accumulate(x, from: inf, with: (low, row) => min(low, row))").noting(SKIPS_NAN),
    same(".shift()", "x periods", "shift(x, by: -periods, fill: nan)"),
    same(".shift()", "x", "shift(x, by: -1, fill: nan)"),
    same(".diff()", "x", "x - shift(x, by: -1, fill: nan)"),
    columns("np.diff()", "x", "(shift(x, by: 1, fill: nan) - x)[range(count: len(x) - 1)]"),
    like("diff()", "x - shift(x, by: -1, fill: nan)"),
    same("pct_change()", "x", "x / shift(x, by: -1, fill: nan) - 1"),
    like("roll()", "x[mod(range(count: len(x)) + len(x) - k, len(x))]"),
    like("rolling() sliding_window_view() convolve()", "mean(windows(x, width: 20), axis: 1)"),
    like("ewm() expanding() reduce() ffill()", "accumulate(x, from: x[0], with: (level, row) => level + (row - level) / 4)"),
    columns("sort() argsort()", "x", "NAME(x{axis})"),
    columns("sorted()", "x", "sort(x)"),
    like("sort_values()", "x[argsort(by)]"),
    like("rank()", "argsort(argsort(x)) + 1").noting("Equal values keep their order."),
    absent("apply() map() vectorize() applymap()", "Operators and builtins work on whole columns, as in `x * x`."),
    // Groups
    like("groupby() agg() aggregate() pivot_table() resample()", "sum(t.amount, key: t.region)").noting("Each reduction takes `key:`."),
    like("transform()", "mean(t.amount, key: t.region)[key(t.region)]"),
    like("value_counts() unique()", "count(key: t.region)"),
    like("nunique()", "groups(t.region)"),
    like("bincount() histogram()", "count(key: k, groups: 10)"),
    like("merge() join()", "lookup(b.tax, key: b.region, at: a.region)"),
    // Linear algebra
    columns("dot() inner() vdot()", "a b", "dot(a, b)").noting("The product of matrices is `a @ b`."),
    like("matmul() einsum() tensordot()", "a @ b"),
    columns("outer()", "a b", "a * transpose(b)"),
    same("solve()", "a b", "solve(a, b)"),
    same("inv()", "a", "solve(a, range(count: len(a)) == transpose(range(count: len(a))))"),
    like("lstsq() polyfit()", "solve(transpose(a) @ a, transpose(a) @ b)").noting("It needs a well-conditioned `a`."),
    flattened("norm()", "x", "sqrt(sum(x ** 2{axis}))"),
    // These are common, or are spelt nearly like a builtin that means something else.
    absent(
        "acos() asin() atan() atan2() acosh() asinh() arccos() arcsin() arctan() arctan2() arccosh() arcsinh() \
         gamma() lgamma() factorial() erfi() erfinv() exp1() expi() expn() expm1x() xlog1py() kei() ker() lqn() \
         det() eig() eigh() svd() qr() cholesky() trace() diag() expm() logm() sqrtm() sinm() cosm() tanm() tanhm() \
         fft() dft() interp() searchsorted() mode() mood() mvn() skew() kurtosis() pmean() tmean() tmin() tmax() nct() \
         bin() col() isnat() iterable() keys() pop() update() rpow() data()",
        NO_BUILTIN,
    ),
];

#[cfg(test)]
mod tests {
    use lanekeeper_syntax::Parse;
    use lanekeeper_syntax::ast::{AstNode, Call};

    use super::*;

    #[test]
    fn each_spelling_parses_and_calls_only_builtins() {
        for row in TRANSLATIONS.iter().filter(|row| !row.spelling.is_empty()) {
            for name in row.names.split_whitespace() {
                let spelling = row.spelling.replace("NAME", name.trim_end_matches("()"));
                let spelling = spelling.replace("{axis}", "").replace("{ddof}", "");
                let parse = Parse::new(format!("package p func f() Float {{ return {spelling} }}"));
                assert_eq!(parse.errors().next(), None, "{spelling}");
                for call in parse.syntax().descendants().filter_map(Call::cast) {
                    let (_, callee) = call.callee().unwrap();
                    assert!(crate::catalogue::builtins_named(callee.text()).next().is_some(), "{spelling}");
                }
            }
        }
    }
}
