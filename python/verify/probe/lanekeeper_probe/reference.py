"""The first traced run records a digest for each result, and the second looks its own results up in that record."""

from __future__ import annotations

import enum
import os
import sys

from .channel import PAIR, Channel, PairLog
from .digests import MASK, OverBudget, Reader, scalar_digest

UNKNOWN_DIGEST = 0

# Budgets are in bytes hashed. Reading a name or a field makes nothing new, so it is worth less than computing.
SITE_BUDGET_TO_READ = 16 << 20
SITE_BUDGET_TO_COMPUTE = 128 << 20
FIRST_RESULT_BUDGET = 2 << 30
RUN_BUDGET = 16 << 30


class Verdict(enum.Enum):
    SAME = enum.auto()
    DIFFERS = enum.auto()
    # One of the two values was too large to hash, or cannot be read.
    UNKNOWN = enum.auto()
    # The other run never made this evaluation.
    UNMATCHED = enum.auto()


class Reference:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._log = PairLog(channel, "trace")
        self._recorded: dict[int, int] | None = None
        self._spent: dict[int, float] = {}
        self._budget: float = RUN_BUDGET
        self._printed = 0
        self.comparisons = 0
        if channel.reference is not None:
            with open(os.path.join(channel.reference, "trace"), "a+b") as file:
                file.seek(0)
                self._recorded = dict(PAIR.iter_unpack(file.read()))

    def digest(self, site: int, value: object, *, is_computed: bool) -> int | None:
        scalar = scalar_digest(value)
        if scalar is not None:
            return scalar
        spent = self._spent.get(site, 0)
        if is_computed:
            budget = SITE_BUDGET_TO_COMPUTE - spent if spent else FIRST_RESULT_BUDGET
        else:
            budget = SITE_BUDGET_TO_READ - spent
        budget = min(budget, self._budget)
        if budget <= 0:
            return None
        reader = Reader(budget, is_for_trace=True)
        try:
            digest = reader.digest(value)
        except OverBudget:
            self._spent[site] = float("inf")
            return None
        except Exception:
            digest = None
        self._spent[site] = spent + budget - reader.budget
        self._budget -= budget - reader.budget
        return digest

    def compare(self, key: int, digest: int | None) -> Verdict:
        self.comparisons += 1
        if self._recorded is None:
            self._log.add(key & MASK, digest or UNKNOWN_DIGEST)
            return Verdict.SAME
        recorded = self._recorded.get(key & MASK)
        if recorded is None:
            return Verdict.UNMATCHED
        if not digest or recorded == UNKNOWN_DIGEST:
            return Verdict.UNKNOWN
        return Verdict.SAME if recorded == digest else Verdict.DIFFERS

    def printed_otherwise(self) -> bool:
        """Whether what was printed since the last call differs from what the other run printed there."""
        if sys.__stdout__ is not None and not sys.__stdout__.closed:
            sys.__stdout__.flush()
        if self._channel.reference is None or os.path.getsize(self._channel.path("stdout")) == self._printed:
            return False
        with open(self._channel.path("stdout"), "rb") as ours:
            ours.seek(self._printed)
            text = ours.read()
        with open(os.path.join(self._channel.reference, "stdout"), "rb") as theirs:
            theirs.seek(self._printed)
            self._printed += len(text)
            return theirs.read(len(text)) != text

    def flush(self) -> None:
        self._log.flush()
