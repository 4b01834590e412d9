"""The files through which the probe and the driver talk. Every process of a run appends to the same ones."""

from __future__ import annotations

import json
import os
import struct
import threading
from collections import deque

PAIR = struct.Struct("<QQ")
MAX_PENDING = 4096


class Channel:
    """One run's folder, with the settings that the driver left in it."""

    def __init__(self) -> None:
        self.folder = os.environ["LANEKEEPER_PROBE"]
        with open(self.path("settings.json"), encoding="utf-8") as file:
            settings = json.load(file)
        self.cpu_count: int = settings["cpu_count"]
        self.keeps_numbers: bool = settings["keeps_numbers"]
        self.is_traced: bool = settings["is_traced"]
        self.traces_printing: bool = settings["traces_printing"]
        # The folder of the traced run that this one is compared with.
        self.reference: str | None = settings["reference"]
        # The identity of the script's first thread, which is None in every other process.
        self.main_thread: int | None = None
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forked)

    def _forked(self) -> None:
        self.main_thread = None

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def append(self, name: str, data: bytes) -> None:
        with open(self.path(name), "ab") as file:
            file.write(data)

    def send(self, event: str, **fields: object) -> None:
        line = json.dumps({"event": event, **fields}, ensure_ascii=False) + "\n"
        self.append("events", line.encode("utf-8", "replace"))


class PairLog:
    """A file of pairs of 64-bit numbers, which any thread may add to."""

    def __init__(self, channel: Channel, name: str) -> None:
        self._channel = channel
        self._name = name
        self._reset()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._pending: deque[bytes] = deque()
        self._lock = threading.RLock()

    def add(self, key: int, digest: int) -> None:
        self._pending.append(PAIR.pack(key, digest))
        if len(self._pending) > MAX_PENDING:
            self.flush()

    def flush(self) -> None:
        with self._lock:
            pairs = [self._pending.popleft() for _ in range(len(self._pending))]
            if pairs:
                self._channel.append(self._name, b"".join(pairs))
