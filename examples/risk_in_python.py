"""Calls `report` of risk_report.lane on NumPy arrays, and shows that its figures keep their bits.

Usage: python examples/risk_in_python.py, after `pip install .`.
"""

from pathlib import Path

import lanekeeper as lk
import numpy as np
from numpy.typing import NDArray


def made_up_returns(days: int, assets: int) -> NDArray[np.float64]:
    generator = np.random.default_rng(7)
    market = generator.random((days, 1)) - 0.5
    own = generator.random((days, assets)) - 0.5
    return (market + own) / 50


def main() -> None:
    risk = lk.load(Path(__file__).with_name("risk_report.lane"))
    returns = made_up_returns(days=250, assets=4)
    weights = np.array([0.4, 0.3, 0.2, 0.1])

    figures = risk.report(returns, weights=weights)
    for name, value in figures.items():
        print(f"{name:10}  {figures.classes[name]:6}  {value!r}")

    # A single operation needs no program: a stand-in pins the bits that `@` would leave to BLAS.
    daily = lk.matmul(returns, weights)
    print(f"{'mean':10}  replay  {float(lk.mean(daily))!r}")

    print()
    print(lk.verify(risk.report, returns, weights))


if __name__ == "__main__":
    main()
