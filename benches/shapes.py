#!/usr/bin/env python3
"""Prints a large .lane program: `shapes.py SHAPE LINES`. `shapes.py --list` gives each shape and its verdict."""

import argparse
from collections.abc import Callable, Iterable, Iterator


def main_with(body: Iterable[str]) -> Iterator[str]:
    yield "func main() Float {"
    yield "    data := indices(count: 1000)"
    yield from (f"    {line}" for line in body)
    yield "}"


def functions(lines: int) -> Iterator[str]:
    """Small functions that call each other as a tree, each with a sum to heal."""
    count = max(1, lines // 8)
    for index in range(count):
        callees = range(8 * index + 1, min(8 * index + 9, count))
        yield f"func stage{index}(x Column[Float]) Float {{"
        yield f"    scaled := x * 0.5 + {index}"
        yield "    centre := sum(scaled) / 1000"
        yield "    replay spread := sum((scaled - centre) * (scaled - centre))"
        yield "    damped := iterate(times: 3, from: spread, with: (value, tick) => value / (tick + 2))"
        yield "    return damped" + "".join(f" + stage{callee}(scaled)" for callee in callees)
        yield "}"
        yield ""
    yield from main_with(["return stage0(data)"])


def chain(lines: int, reader: str) -> Iterator[str]:
    links = (f"link{index + 1} := link{index} * 0.5 + data" for index in range(lines))
    return main_with(["link0 := sum(data)", *links, f"replay end := sum(link{lines})", f"return end{reader}"])


def healed_chain(lines: int) -> Iterator[str]:
    """One demand heals a sum at the far end of the file."""
    return chain(lines, "")


def blamed_chain(lines: int) -> Iterator[str]:
    """The result also reads that sum, so blame crosses the whole file."""
    return chain(lines, " + link0")


def over_brackets(lines: int) -> Iterator[str]:
    """Past the limit on nesting."""
    depth = max(300, lines // 2)
    return main_with(["return", *["("] * depth, "data", *[")"] * depth])


SHAPES: dict[str, tuple[str, Callable[[int], Iterator[str]]]] = {
    "functions": ("accepted", functions),
    "healed_chain": ("accepted", healed_chain),
    "blamed_chain": ("rejected", blamed_chain),
    "over_brackets": ("malformed", over_brackets),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", nargs="?", choices=SHAPES)
    parser.add_argument("lines", nargs="?", type=int, default=10_000)
    parser.add_argument("--list", action="store_true")
    arguments = parser.parse_args()
    if arguments.list or arguments.shape is None:
        for name, (verdict, write) in SHAPES.items():
            print(f"{name:<15}{verdict:<11}{write.__doc__}")
    else:
        _, write = SHAPES[arguments.shape]
        print(f"package {arguments.shape}", *write(arguments.lines), sep="\n")


if __name__ == "__main__":
    main()
