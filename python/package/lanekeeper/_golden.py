"""Hands the values that a test checks to the engine's golden files."""

from pathlib import Path

import numpy as np

from . import Outputs, _cells, _native


def settle(path: Path, value: object, name: str, *, update: bool) -> list[str]:
    """Compare a value with a golden file, or write it there. Returns a sentence for each difference."""
    if isinstance(value, Outputs):
        return _native.settle_golden_outputs(path, update, value._native_outputs())
    if np.ma.isMaskedArray(value):
        raise TypeError("`value` is a masked array, whose mask would be lost; fill it first")
    array = np.asarray(value)
    if array.dtype.kind not in "fiub":
        came = f"an array of {array.dtype}" if array.ndim else type(value).__name__
        raise TypeError(f"`value` must be a real number, an array of them or `lk.Outputs`, not {came}")
    elements = _cells.numbers(array, "value").reshape(-1) if array.size else np.empty(0)
    is_single = array.dtype.kind == "f" and array.dtype.itemsize == 4
    return _native.settle_golden_array(path, update, name, elements, array.shape, is_single)
