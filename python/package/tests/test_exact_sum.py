"""No split of the data changes an `ExactSum`, in one process or in many."""

import copy
import math
import multiprocessing
import pickle
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dask
import dask.array
import lanekeeper as lk
import numpy as np
import pytest

MPIRUN = Path(__file__).parents[3] / "scripts" / "mpirun-here"
LARGEST = sys.float_info.max


def cancelling(count):
    """Almost all of this sum cancels, so any rounding on the way shows in it."""
    draw = np.random.default_rng(1)
    large = draw.normal(size=count) * 2.0 ** draw.integers(-60, 200, size=count)
    return draw.permutation(np.concatenate([large, -large, draw.normal(size=count)]))


TERMS = cancelling(2000)
TOTAL = math.fsum(TERMS)


def bits(number):
    return struct.pack("<d", float(number))


def test_any_split_gives_the_true_sum():
    assert math.fsum(math.fsum(part) for part in np.array_split(TERMS, 3)) != TOTAL
    for count in [1, 2, 7, 100]:
        parts = np.array_split(TERMS, count)
        assert float(sum(lk.ExactSum(part) for part in parts)) == TOTAL
        running = lk.ExactSum()
        for part in reversed(parts):
            running.add(part)
        assert running == lk.ExactSum(TERMS)


def test_it_takes_any_real_numbers():
    cube = TERMS.reshape(10, 20, 30)
    for values in [cube, cube.T, cube[::-1], cube.astype(">f8"), TERMS.tolist(), iter(TERMS), lk.ExactSum(TERMS)]:
        assert float(lk.ExactSum(values)) == TOTAL
    assert float(lk.ExactSum(np.float32([1e30, 1, -1e30])).add([]).add(2).add([True, False])) == 4
    assert float(np.float64(1e100) + lk.ExactSum(1) + -1e100) == 1
    assert float(lk.ExactSum([2**70, 0.5]) + -(2**70)) == 0.5


def test_it_refuses_what_it_cannot_add_exactly():
    total = lk.ExactSum(1)
    for values, error in [([1j], TypeError), ("12", TypeError), (None, TypeError), ([0.5, 2**53 + 1], ValueError)]:
        with pytest.raises(error, match="values"):
            total.add(values)
    with pytest.raises(TypeError):
        total + "1"
    assert float(total) == 1


def test_plus_and_copy_leave_their_operands_alone():
    one = lk.ExactSum(1)
    for other in [0 + one, one + one, copy.copy(one), lk.ExactSum(one)]:
        other.add(5)
    assert float(one) == 1
    assert float(one.add(one)) == 2


@pytest.mark.parametrize(
    "terms",
    [
        [-0.0, -0.0],
        [1.0, -1.0],
        [5e-324, -1e-323],
        [math.inf, 1.0],
        [-math.inf, LARGEST],
        [math.inf, -math.inf],
        [-math.nan, 1.0],
        [LARGEST, LARGEST],
        [LARGEST, LARGEST, -LARGEST],
        [1.0, 2**-53, 5e-324],
    ],
)
def test_special_values_are_as_for_fsum(terms):
    total = sum(pickle.loads(pickle.dumps(lk.ExactSum(term))) for term in terms)
    assert bits(total) == bits(pickle.loads(pickle.dumps(total))) == bits(lk.ExactSum(terms)) == bits(lk.fsum(terms))


def test_doubling_for_ever_overflows():
    total = lk.ExactSum(-LARGEST)
    with pytest.raises(OverflowError):
        for _ in range(200):
            total += total
    assert float(pickle.loads(pickle.dumps(total))) == -math.inf


def test_the_repr_shows_the_sum_and_whether_it_is_rounded():
    assert repr(lk.ExactSum([1, 0.5])) == "<ExactSum 1.5>"
    assert repr(lk.ExactSum([1e100, 1])) == "<ExactSum about 1e+100>"


def test_a_pickle_is_small_and_whole():
    widest = lk.ExactSum([LARGEST, -5e-324])
    for protocol in range(2, pickle.HIGHEST_PROTOCOL + 1):
        assert pickle.loads(pickle.dumps(widest, protocol)) == widest
    assert len(pickle.dumps(widest)) < 400


def stored(state):
    return b"\x80\x03clanekeeper\nExactSum\n)RC" + bytes([len(state)]) + state + b"b."


def test_format_1_stays_readable():
    # This is -1.5: 3 · 2^17 units of 2^(32 · 33 - 1074).
    state = b"\x01\x01\x21\x00\x00\x06\x00"
    assert float(pickle.loads(stored(state))) == -1.5
    assert state in pickle.dumps(lk.ExactSum(-1.5))
    assert b"_standins" not in pickle.dumps(lk.ExactSum(-1.5))


@pytest.mark.parametrize(
    ("state", "message"),
    [
        (b"\x02\x00\x00", "format 2"),
        (b"", "damaged"),
        (b"\x01\x09\x00", "damaged"),
        (b"\x01\x00\x21\x00\x00\x06", "damaged"),
        (b"\x01\x00\xff\x01\x00\x00\x00", "damaged"),
        (b"\x01\x02\x00\x01\x00\x00\x00", "damaged"),
    ],
)
def test_a_damaged_or_newer_pickle_is_refused(state, message):
    with pytest.raises(ValueError, match=message):
        pickle.loads(stored(state))


def test_threads_can_share_one_sum():
    total = lk.ExactSum()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(total.add, np.array_split(TERMS, 300)))
    assert float(total) == TOTAL


def test_workers_share_a_long_array():
    terms = np.concatenate([TERMS, np.arange(1_100_000) / 3])
    with lk.schedule(workers=2):
        assert float(lk.ExactSum(terms)) == math.fsum(terms)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_processes_give_one_result(method):
    with multiprocessing.get_context(method).Pool(2) as pool:
        for count in [2, 5]:
            assert float(sum(pool.imap_unordered(lk.ExactSum, np.array_split(TERMS, count)))) == TOTAL


def test_dask_chunks_give_one_result():
    for chunks in [6000, 1700, 333]:
        blocks = dask.array.from_array(TERMS, chunks=chunks).to_delayed()
        total = sum(map(dask.delayed(lk.ExactSum), blocks.ravel()))
        assert float(total.compute(scheduler="threads")) == TOTAL


ON_EACH_RANK = """
import sys
import lanekeeper as lk
import numpy as np
from mpi4py import MPI

world = MPI.COMM_WORLD
part = np.array_split(np.load(sys.argv[1]), world.size)[world.rank]
totals = world.gather(float(world.allreduce(lk.ExactSum(part))))
if world.rank == 0:
    print(totals)
"""


def test_mpi_ranks_give_one_result(tmp_path):
    ranks = 3
    np.save(tmp_path / "terms.npy", TERMS)
    command = [MPIRUN, "-n", str(ranks), sys.executable, "-c", ON_EACH_RANK, tmp_path / "terms.npy"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert done.stdout.strip() == str([TOTAL] * ranks), done.stderr
