"""Each stand-in agrees with NumPy on shapes, dtypes and errors, and with the language on bits."""

import math
import random
import subprocess
import sys
import tracemalloc
import warnings

import lanekeeper as lk
import numpy as np
import pytest

# Every function here takes single columns, so it shares no arrangement of axes with the stand-ins.
LANGUAGE = lk.compile("""package reference
func sum_of(x Column) Float { return sum(x, order: tree) }
func mean_of(x Column) Float { return mean(x, order: tree) }
func var_of(x Column, ddof Float) Float { return variance(x, ddof: ddof, order: tree) }
func std_of(x Column, ddof Float) Float { return sqrt(variance(x, ddof: ddof, order: tree)) }
func norm_of(x Column) Float { return sqrt(dot(x, x, order: tree)) }
func fsum_of(x Column) Float { return fsum(x) }
func cumsum_of(x Column) Column { return scan(x, order: blocks) }
func dot_of(a Column, b Column) Float { return dot(a, b, order: blocks) }
func product_of(a Matrix, b Matrix) Matrix { return matmul(a, b, order: blocks) }
func solve_of(a Matrix, b Matrix) Matrix { return solve(a, b) }
func bincount_of(x Column, k Column, g Float) Column { return sum_by(x, key: k, groups: g, order: blocks) }
func exp_of(x Column) Column { return exp(x) }
func log_of(x Column) Column { return log(x) }
func sin_of(x Column) Column { return sin(x) }
func cos_of(x Column) Column { return cos(x) }
func tanh_of(x Column) Column { return tanh(x) }
func power_of(a Column, b Column) Column { return pow(a, b) }
""")
REDUCTIONS = ["sum", "mean", "var", "std", "norm", "fsum"]
ELEMENTWISE = ["exp", "log", "sin", "cos", "tanh"]
DTYPES = ["f8", "f8", "f8", "f4", "f4", "f2", "i8", "i4", "i2", "u1", "u8", "?"]
CASES = 200


def unaligned(x):
    copy = np.zeros(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    copy[...] = x
    return copy


def read_only(x):
    copy = x.copy()
    copy.flags.writeable = False
    return copy


# Each gives the same elements, stored another way.
LAYOUTS = [
    lambda x: x.copy(order="C"),
    lambda x: x.copy(order="F"),
    lambda x: np.moveaxis(np.moveaxis(x, 0, -1).copy(), -1, 0) if x.ndim else x,
    lambda x: np.flip(np.flip(x).copy()),
    lambda x: np.stack([x, x], axis=-1)[..., 0],
    lambda x: x.astype(x.dtype.newbyteorder()),
    unaligned,
    read_only,
]


def sensitive(shape, seed=1):
    """The sum of these numbers depends on their order."""
    draw = np.random.default_rng(seed)
    return draw.normal(size=shape) * 2.0 ** draw.integers(-20, 20, size=shape)


def assert_same_bits(found, expected):
    found, expected = np.asarray(found), np.asarray(expected)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    assert found.tobytes() == expected.tobytes()


class Draw(random.Random):
    def shape(self, ndim=None):
        ndim = self.choice([0, 1, 1, 2, 2, 3, 4]) if ndim is None else ndim
        return tuple(self.choices([0, 1, 2, 3, 5], [1, 5, 6, 6, 6], k=ndim))

    def operand(self, shape):
        dtype = np.dtype(self.choice(DTYPES))
        numbers = np.random.default_rng(self.getrandbits(32)).uniform(0.5, 3, size=shape)
        array = np.asarray(numbers > 1 if dtype.kind == "b" else numbers).astype(dtype)
        return array.tolist() if self.random() < 0.15 else self.choice(LAYOUTS)(array)

    def axis(self, ndim):
        def one():
            return self.randint(-ndim - 1, ndim) if self.random() < 0.15 or not ndim else self.randrange(-ndim, ndim)

        return self.choice([None, one(), one(), np.int64(one()), tuple(one() for _ in range(self.randint(0, 3)))])

    def broadcastable(self, shape):
        """Now and then the result does not fit `shape`."""
        return tuple(self.choices([length, 1, 4], [14, 5, 1])[0] for length in shape[self.randint(0, len(shape)) :])


def outcome(function, arguments, options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return function(*arguments, **options)
        except (TypeError, ValueError) as error:
            return error


def assert_agrees(ours, numpys, *arguments, **options):
    found = outcome(ours, arguments, options)
    expected = outcome(numpys, arguments, options)
    case = f"{ours.__name__}{arguments!r} with {options} gave {found!r}, and NumPy {expected!r}"
    assert type(found) is type(expected), case
    if isinstance(expected, Exception):
        return
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype), case
    tolerance = 50 * np.finfo(expected.dtype).eps if expected.dtype.kind == "f" else 0
    assert np.allclose(found, expected, rtol=tolerance, atol=tolerance, equal_nan=True), case


@pytest.mark.parametrize("name", ["sum", "mean", "var", "std"])
def test_a_reduction_agrees_with_numpy(name):
    draw = Draw(name)
    for _ in range(CASES):
        shape = draw.shape()
        arguments = [draw.operand(shape), draw.axis(len(shape)), draw.choice([None, None, None, float]), None]
        if name in ("var", "std"):
            arguments.append(draw.choice([0, 1, 0.5]))
        arguments.append(draw.random() < 0.3)
        assert_agrees(getattr(lk, name), getattr(np, name), *arguments[: draw.randint(1, 8)])


def test_norm_agrees_with_numpy():
    draw = Draw(1)
    for _ in range(CASES):
        shape = draw.shape()
        x, axis = draw.operand(shape), draw.axis(len(shape))
        is_vector = np.ndim(x) == 1 if axis is None else np.size(axis) == 1
        order = draw.choice([None, 2 if is_vector else "fro"])
        assert_agrees(lk.norm, np.linalg.norm, x, order, axis, draw.random() < 0.3)


def test_cumsum_agrees_with_numpy():
    draw = Draw(2)
    for _ in range(CASES):
        shape = draw.shape()
        assert_agrees(lk.cumsum, np.cumsum, draw.operand(shape), axis=draw.axis(len(shape)))


def test_fsum_agrees_with_a_sum_of_floats():
    def float_sum(x, axis, keepdims):
        x = np.asarray(x)
        return np.sum(x, axis, x.dtype.type if x.dtype.kind == "f" else float, keepdims=keepdims)

    draw = Draw(3)
    for _ in range(CASES):
        shape = draw.shape(draw.randint(1, 4))
        assert_agrees(lk.fsum, float_sum, draw.operand(shape), draw.axis(len(shape)), keepdims=draw.random() < 0.3)


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_an_elementary_function_agrees_with_numpy(name):
    draw = Draw(name)
    for _ in range(CASES // 4):
        assert_agrees(getattr(lk, name), getattr(np, name), draw.operand(draw.shape()))


def test_power_agrees_with_numpy():
    draw = Draw(4)
    for _ in range(CASES):
        shape = draw.shape()
        operands = [draw.operand(shape), draw.operand(draw.broadcastable(shape))]
        assert_agrees(lk.power, np.power, *draw.sample(operands, 2))
    assert_agrees(lk.power, np.power, [2, 3], -1)


@pytest.mark.parametrize("name", ["dot", "matmul"])
def test_a_product_agrees_with_numpy(name):
    draw = Draw(name)
    for _ in range(CASES):
        stack = draw.shape(draw.randint(0, 2))
        rows, inner, columns = draw.shape(3)
        other = inner if draw.random() < 0.9 else 4
        left = draw.choices([(*draw.broadcastable(stack), rows, inner), (inner,), ()], [8, 3, 1])[0]
        right = draw.choices([(*draw.broadcastable(stack), other, columns), (other,), ()], [8, 3, 1])[0]
        assert_agrees(getattr(lk, name), getattr(np, name), draw.operand(left), draw.operand(right))


def test_solve_agrees_with_numpy():
    draw = Draw(5)
    for _ in range(CASES):
        stack = draw.shape(draw.randint(0, 2))
        size, columns = draw.shape(2)
        a = np.asarray(draw.operand((*draw.broadcastable(stack), size, size)))
        a = draw.choice(LAYOUTS)(a + 20 * np.eye(size, dtype=np.uint8) if a.size else a)
        a = draw.choices([a, a * 0, a[..., 1:], a.ravel()], [15, 1, 1, 1])[0]
        rows = size if draw.random() < 0.9 else 4
        right = draw.choices([(*draw.broadcastable(stack), rows, columns), (rows,), ()], [8, 4, 1])[0]
        assert_agrees(lk.solve, np.linalg.solve, a, draw.operand(right))


def test_bincount_agrees_with_numpy():
    draw = Draw(6)
    for _ in range(CASES):
        shape = draw.shape(draw.choice([1] * 10 + [0, 2]))
        bins = draw.operand(shape) if draw.random() < 0.9 else np.full(shape, -1)
        weights = draw.choices([draw.operand(shape), None, draw.operand((4,))], [8, 2, 1])[0]
        assert_agrees(lk.bincount, np.bincount, bins, weights, draw.choice([0, 0, 2, 7, -1]))


def by_lines(name, x, axes, *scalars):
    lines = np.moveaxis(x, axes, range(-len(axes), 0))
    kept = lines.shape[: x.ndim - len(axes)]
    results = [getattr(LANGUAGE, f"{name}_of")(line, *scalars) for line in lines.reshape(math.prod(kept), -1).copy()]
    return np.reshape(results, kept + np.shape(results[0]))


@pytest.mark.parametrize("name", REDUCTIONS)
def test_a_reduction_has_the_languages_bits_in_every_layout(name):
    options = {"ddof": 1} if name in ("var", "std") else {}
    cases = [((300,), [None]), ((70, 9), [None, 0, 1]), ((5, 67, 3), [None, 0, 1, 2, (0, 1), (2, 0), (1, 2)])]
    for shape, choices in cases:
        x = sensitive(shape)
        for axis in choices:
            axes = list(range(x.ndim)) if axis is None else sorted(np.atleast_1d(axis))
            expected = by_lines(name, x, axes, *options.values())
            for layout in LAYOUTS:
                assert_same_bits(getattr(lk, name)(layout(x), axis=axis, **options), expected)


def test_a_middle_axis_with_large_slices_has_the_languages_bits():
    x = sensitive((2, 3000, 6))
    for layout in LAYOUTS[:2]:
        assert_same_bits(lk.sum(layout(x), 1), by_lines("sum", x, [1]))
        assert_same_bits(lk.cumsum(layout(x), 1), np.moveaxis(by_lines("cumsum", x, [1]), -1, 1))


def test_cumsum_has_the_languages_bits_in_every_layout():
    for shape in [(300,), (70, 66), (3, 67, 4)]:
        x = sensitive(shape)
        for axis in [None, *range(x.ndim)]:
            flat = LANGUAGE.cumsum_of(x.ravel())
            expected = flat if axis is None else np.moveaxis(by_lines("cumsum", x, [axis]), -1, axis)
            for layout in LAYOUTS:
                assert_same_bits(lk.cumsum(layout(x), axis), expected)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((150,), (150,)),
        ((4, 150), (150,)),
        ((150,), (150, 3)),
        ((4, 150), (150, 3)),
        ((2, 3, 150), (150, 2)),
        ((2, 1, 2, 150), (3, 150, 2)),
        ((2, 5, 150), (2, 150, 4)),
    ],
)
def test_a_product_has_the_languages_bits_in_every_layout(left, right):
    a, b = sensitive(left), sensitive(right, seed=2)
    columns = np.moveaxis(b, -2, -1) if b.ndim > 1 else b
    dots = np.vectorize(LANGUAGE.dot_of, signature="(k),(k)->()")
    crossed = dots(a.reshape(left[:-1] + (1,) * (b.ndim - 1) + left[-1:]), columns)
    stacked = dots(a[..., np.newaxis, :], columns[..., np.newaxis, :, :]) if b.ndim > 2 else crossed
    for left_layout, right_layout in [*zip(LAYOUTS, LAYOUTS, strict=True), LAYOUTS[:2], LAYOUTS[1::-1]]:
        assert_same_bits(lk.dot(left_layout(a), right_layout(b)), crossed)
        assert_same_bits(lk.matmul(left_layout(a), right_layout(b)), stacked)


def test_a_long_stack_of_small_products_has_the_languages_bits():
    a, b = sensitive((150, 3, 100)), sensitive((150, 100, 3), seed=2)
    assert_same_bits(lk.matmul(a, b), [LANGUAGE.product_of(*pair) for pair in zip(a, b, strict=True)])


def test_solve_has_the_languages_bits_in_every_layout():
    a, b = sensitive((2, 9, 9)), sensitive((9, 3), seed=2)
    expected = np.array([LANGUAGE.solve_of(matrix, b) for matrix in a])
    for layout in LAYOUTS:
        assert_same_bits(lk.solve(layout(a), b), expected)
        assert_same_bits(lk.solve(a[0], layout(b)), expected[0])
        assert_same_bits(lk.solve(layout(a[0]), layout(b)), expected[0])
        assert_same_bits(lk.solve(layout(a[1]), layout(b[:, 0])), expected[1, :, 0])


def test_elementary_functions_have_the_languages_bits_in_every_layout():
    x = np.random.default_rng(1).uniform(0.1, 9, size=(5, 7, 9))
    for layout in LAYOUTS:
        for name in ELEMENTWISE:
            expected = getattr(LANGUAGE, f"{name}_of")(x.ravel()).reshape(x.shape)
            assert_same_bits(getattr(lk, name)(layout(x)), expected)
        for exponent in [x[::-1], x[0], x[0, 0], x[:, :1], x[:, :, :1], x[0, 0, 0]]:
            expected = LANGUAGE.power_of(x.ravel(), np.broadcast_to(exponent, x.shape).ravel()).reshape(x.shape)
            assert_same_bits(lk.power(layout(x), exponent), expected)


def schedules():
    for simd in ["scalar", "sse2", "neon", "avx2", "avx512"]:
        try:
            with lk.schedule(simd=simd):
                lk.sum([1.0])
        except ValueError:
            assert simd != "scalar"
            continue
        for workers in [1, 2, 3]:
            yield lk.schedule(workers=workers, simd=simd)


def test_no_schedule_moves_a_bit():
    x, m = sensitive(140_000), sensitive((130, 20))
    bins = np.arange(len(x)) % 7
    small = np.abs(m).ravel() % 5
    cases = [
        (lambda: lk.sum(x), LANGUAGE.sum_of(x)),
        (lambda: lk.dot(x, x), LANGUAGE.dot_of(x, x)),
        (lambda: lk.bincount(bins, x, 9), LANGUAGE.bincount_of(x, bins, 9)),
        (lambda: lk.cumsum(m), LANGUAGE.cumsum_of(m.ravel())),
        (lambda: lk.matmul(m.T, m), LANGUAGE.product_of(m.T.copy(), m)),
        (lambda: lk.solve(m[:20], m[20:40]), LANGUAGE.solve_of(m[:20], m[20:40])),
        (lambda: lk.power(small, 1.7), LANGUAGE.power_of(small, [1.7])),
    ]
    for name in REDUCTIONS:
        expected = by_lines(name, m, [0], *([0] if name in ("var", "std") else []))
        cases.append((lambda name=name: getattr(lk, name)(m, axis=0), expected))
    for name in ELEMENTWISE:
        cases.append((lambda name=name: getattr(lk, name)(small), getattr(LANGUAGE, f"{name}_of")(small)))
    for schedule in schedules():
        with schedule:
            for compute, expected in cases:
                assert_same_bits(compute(), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_narrow_float_is_computed_in_binary64_and_rounded_once(dtype):
    x = np.random.default_rng(1).uniform(0.1, 2, size=(30, 30)).astype(dtype)
    for name in [*REDUCTIONS, *ELEMENTWISE, "cumsum"]:
        assert_same_bits(getattr(lk, name)(x), getattr(lk, name)(x.astype(float)).astype(dtype))
    for function in [lk.dot, lk.matmul, lk.power] + ([lk.solve] if dtype is np.float32 else []):
        assert_same_bits(function(x, x.T), function(x.astype(float), x.T.astype(float)).astype(dtype))
    assert_same_bits(lk.sum(x, dtype=float), lk.sum(x.astype(float)))


def test_integers_are_added_exactly_and_widened_only_where_that_is_exact():
    large = np.array([2**53 + 1, 2])
    assert lk.sum(large) == lk.cumsum(large)[-1] == lk.dot(large, [1, 1]) == 2**53 + 3
    assert lk.mean([2**60, 2**61]) == 1.5 * 2**60
    for refused in [lk.mean, lk.fsum, lk.log, lambda x: lk.dot(x, [0.5, 0.5])]:
        with pytest.raises(ValueError, match=str(2**53 + 1)):
            refused(large)


def test_fsum_takes_any_iterable():
    terms = sensitive(100).tolist()
    for iterable in [terms, set(terms), iter(terms), dict(enumerate(terms)).values()]:
        assert lk.fsum(iterable) == math.fsum(terms)
    assert_same_bits(lk.fsum(iter([])), 0.0)


def test_every_nan_has_the_languages_one_pattern():
    opposite = np.array([[math.inf, 1], [-math.inf, -math.nan]])
    assert_same_bits(lk.sum(opposite), math.nan)
    assert_same_bits(lk.sum(opposite, axis=0), [math.nan] * 2)
    assert_same_bits(lk.sin(opposite[1]), [math.nan] * 2)


def test_too_few_degrees_of_freedom_give_nan_and_a_warning():
    with pytest.warns(RuntimeWarning, match="Degrees of freedom"):
        assert math.isnan(lk.var([1.0, 2.0], ddof=2))


@pytest.mark.parametrize(
    ("call", "error", "named"),
    [
        (lambda x: lk.sum(x, out=np.empty(())), TypeError, "out"),
        (lambda x: lk.matmul(x, x, np.empty(())), TypeError, "out"),
        (lambda x: lk.exp(x, out=x), TypeError, "out"),
        (lambda x: lk.mean(x, where=x > 0), TypeError, "where"),
        (lambda x: lk.sum(x, initial=1), TypeError, "initial"),
        (lambda x: lk.sum(x, dtype=np.float32), TypeError, "dtype"),
        (lambda x: lk.cumsum(x, dtype=int), TypeError, "dtype"),
        (lambda x: lk.var(x, ddof="1"), TypeError, "ddof"),
        (lambda x: lk.sum(x, axis=0.0), TypeError, "axis"),
        (lambda x: lk.norm(x, 1), ValueError, "ord"),
        (lambda x: lk.norm(np.eye(2), 2), ValueError, "ord"),
        (lambda x: lk.sum(x * 1j), TypeError, "complex"),
        (lambda x: lk.dot(x, np.ma.masked_array(x, x > 0)), TypeError, "`b`.*masked"),
        (lambda x: lk.sum(["1"]), TypeError, "`a`"),
        (lambda x: lk.sum([1.0, None]), TypeError, "`a`"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(call, error, named):
    with pytest.raises(error, match=named):
        call(np.ones(3))


@pytest.mark.parametrize("order", "CF")
def test_contiguous_input_is_not_copied(order):
    cube = np.ones((2, 9000, 2), order=order)
    matrix = np.ones((9000, 4), order=order)
    calls = [
        lambda: lk.sum(matrix),
        lambda: lk.fsum(cube),
        lambda: lk.var(matrix, 0),
        lambda: lk.sum(cube, 1),
        lambda: lk.matmul(matrix.T, matrix),
    ]
    for call in calls:
        call()
        tracemalloc.start()
        call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < matrix.nbytes / 4


def test_importing_compiles_nothing():
    script = "import lanekeeper._standins.library as library; assert not library.LIBRARY"
    subprocess.run([sys.executable, "-c", script], check=True)
