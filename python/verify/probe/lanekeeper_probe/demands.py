"""The hooks of every run: they report the digest of each evaluation of a demanded or assumed value."""

from __future__ import annotations

import io
from collections import defaultdict
from threading import get_ident
from typing import TypeVar

from .channel import Channel, PairLog
from .digests import Reader, Uncomparable, scalar_digest
from .golden import Numbers
from .source import Site

Value = TypeVar("Value")


class Demands:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._evaluations = PairLog(channel, "evaluations")
        self._uncomparable: set[int] = set()
        self._numbers: defaultdict[int, Numbers] = defaultdict(Numbers)
        # The arguments of the demanded calls that are under way, by site and thread.
        self._arguments: dict[tuple[int, int], list[object]] = {}

    def demand(self, site: Site, value: Value) -> Value:
        digest = self._demanded_digest(site, value)
        is_in_order = get_ident() == self._channel.main_thread
        self._evaluations.add(site[0] << 1 | is_in_order, digest)
        if self._channel.main_thread is None:
            # A pool ends its workers without running their exit handlers.
            self._evaluations.flush()
        elif is_in_order and self._channel.keeps_numbers:
            self._numbers[site[0]].add(value)
        return value

    def passing(self, site: Site, value: Value) -> Value:
        # A file says where a value goes, and is no part of it.
        if not isinstance(value, io.IOBase):
            self._arguments.setdefault((site[0], get_ident()), []).append(value)
        return value

    def passed(self, site: Site, result: object) -> object:
        arguments = self._arguments.pop((site[0], get_ident()), [result])
        return arguments[0] if len(arguments) == 1 else arguments

    def finish(self) -> None:
        self._evaluations.flush()
        for site, numbers in self._numbers.items():
            if numbers.is_usable and self._channel.main_thread is not None:
                self._channel.append(f"{site}.numbers", numbers.elements.tobytes())
                self._channel.send("numbers", site=site, shape=numbers.shape, is_single=numbers.is_single)

    def _demanded_digest(self, site: Site, value: object) -> int:
        try:
            return scalar_digest(value) or Reader().digest(value)
        except Exception as error:
            if site[0] not in self._uncomparable:
                self._uncomparable.add(site[0])
                kind = str(error) if isinstance(error, Uncomparable) else type(value).__name__
                self._channel.send("uncomparable", site=site[0], kind=kind)
            return 0
