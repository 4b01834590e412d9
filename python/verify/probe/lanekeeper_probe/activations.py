"""The tracer's state for one call of a function, and the keys that pair evaluations across two runs."""

from __future__ import annotations

from .origins import Origin
from .source import Site


class Scope:
    """One call, or one step of a loop. Keys count within a scope, so an extra step in one run shifts no later key."""

    __slots__ = ("_counts", "_key")

    def __init__(self, key: int) -> None:
        self._key = key
        self._counts: dict[int, int] = {}

    def next_key(self, site: int) -> int:
        count = self._counts[site] = self._counts.get(site, 0) + 1
        return hash((self._key, site, count))


class Block:
    """An `if` or a loop that is under way."""

    __slots__ = ("before", "iterated", "outer_divergence", "outer_scope", "steps")

    def __init__(self, outer_scope: Scope, outer_divergence: Origin | None) -> None:
        self.outer_scope = outer_scope
        self.outer_divergence = outer_divergence
        self.steps = 0
        self.iterated: Origin | None = None
        # Once the loop is hot, this has the origins that its names had at the last traced step.
        self.before: dict[str, Origin | None] | None = None


class Activation:
    def __init__(self, key: int, caller: Activation | None = None) -> None:
        self.scope = Scope(key)
        self.blocks: dict[int, Block] = {}
        # The expression that is being evaluated, and the first origin among what it has read so far.
        self.site: Site | None = None
        self.inputs: Origin | None = None
        # Objects that the store or call under way may change. Those with a site are hashed afterwards.
        self.held: list[tuple[Site | None, object]] = []
        # Why this run took another branch than the other did, for as long as that decides what runs.
        self.divergence: Origin | None = None
        self.callers_divergence: Origin | None = (caller.divergence or caller.callers_divergence) if caller else None
        # Who is to blame for an argument that differs and has no mark.
        self.arguments: Origin | None = caller.inputs if caller else None
        # The origin of what a generator has just yielded to this activation.
        self.received: Origin | None = None
        self.traced_calls = 0
