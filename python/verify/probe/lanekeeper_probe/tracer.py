"""The hooks of a traced run, which find the origin of a demanded value that moves.

Each result is compared with the other run's as it is made. One that is the same has no origin, whatever it read. One
that differs takes the first origin among what it read, and is itself an origin if there is none.
"""

from __future__ import annotations

import os
import pickle
import sys
import threading
from types import FrameType
from typing import Any, Iterable, Optional, Tuple, Union

from .activations import Activation, Block, Scope
from .channel import Channel
from .demands import Demands, Value
from .digests import CODE, LAZY_LIBRARIES, is_a, library_of
from .origins import FROM_WORKERS, Marks, Origin, first, is_scalar, new_origin
from .reference import Reference, Verdict
from .source import Site

# A loop or function is hot after this many steps or calls. The limit drops once the record has grown large.
MAX_TRACED_STEPS = 10_000
MAX_COMPARISONS = 1_000_000
MAX_LATE_STEPS = 50
# What the script prints is reported as if it were this demand.
PRINTED = 0

# An expression's activation and site, then what `begin` found there: site, inputs, objects held and traced calls.
Begun = Tuple[Activation, Site, Optional[Site], Optional[Origin], int, int]
# A name or a demand that a loop may write, the statement most likely to move it, and the names that can reach it.
Written = Tuple[Union[str, int], Site, Tuple[str, ...]]


class Tracer(Demands):
    def __init__(self, channel: Channel) -> None:
        super().__init__(channel)
        self._reference = Reference(channel)
        self._marks = Marks()
        self._activations: dict[FrameType, Activation] = {}
        self._steps: dict[int, int] = {}
        self._reported: set[tuple[int | None, bool]] = set()
        self._shared: set[int] = set()
        self._last_divergence: Origin | None = None
        self._traces_printing = channel.traces_printing
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._activations.clear)

    def finish(self) -> None:
        super().finish()
        self._reference.flush()
        if self._last_divergence is not None:
            self._report(None, self._last_divergence)

    def is_cool(self, site: Site) -> bool:
        steps = self._steps[site[0]] = self._steps.get(site[0], 0) + 1
        return steps <= MAX_LATE_STEPS or (steps <= MAX_TRACED_STEPS and self._reference.comparisons < MAX_COMPARISONS)

    def enter(self, site: Site) -> bool:
        if not self.is_cool(site):
            return False
        frame = sys._getframe(1)
        caller = self._nearest(frame.f_back)
        if caller is None:
            # Workers take their tasks in any order, so those are paired by their arguments.
            is_main = threading.get_ident() == self._channel.main_thread
            arguments = [frame.f_locals.get(name) for name in frame.f_code.co_varnames[: frame.f_code.co_argcount]]
            digests = [self._reference.digest(site[0], it, is_computed=True) or 0 for it in arguments]
            activation = Activation(hash((site[0], is_main, *digests)))
        else:
            caller.traced_calls += 1
            activation = Activation(
                caller.scope.next_key(hash((site[0], caller.site[0] if caller.site else 0))), caller
            )
            if activation.arguments is None and caller.site and frame.f_back not in self._activations:
                # A library is calling back, with values that it computed.
                activation.arguments = new_origin(caller.site)
        self._activations[frame] = activation
        return True

    def leave(self) -> None:
        self._activations.pop(sys._getframe(1), None)
        if self._channel.main_thread is None:
            self._reference.flush()

    def begin(self, site: Site) -> Begun:
        here = self._here()
        begun = here, site, here.site, here.inputs, len(here.held), here.traced_calls
        here.site = site
        here.inputs = None
        return begun

    def read(self, site: Site, value: Value) -> Value:
        if not issubclass(type(value), CODE):
            here = self._here()
            here.inputs = first(here.inputs, self._existing(here, site, value, None))
        return value

    def selected(self, begun: Begun, value: Value) -> Value:
        here, site = begun[:2]
        self._end(begun, None if issubclass(type(value), CODE) else self._existing(here, site, value, here.inputs))
        return value

    def computed(self, begun: Begun, value: Value) -> Value:
        here, site = begun[:2]
        self._end(begun, self._made(here, site, value, here.inputs))
        return value

    def called(self, begun: Begun, value: Value, is_store: bool, is_discarded: bool) -> Value:
        here, site, _, _, held_before, traced_calls = begun
        held = here.held[held_before:]
        del here.held[held_before:]
        inputs = here.inputs
        if self._traces_printing and self._channel.main_thread and self._reference.printed_otherwise():
            self._traces_printing = False
            self._report(PRINTED, self._blame(site, inputs or here.divergence or here.callers_divergence))
        if here.traced_calls > traced_calls:
            # The callee has marked what it returned and what it changed.
            mark = None if value is None else self._marks.get(value)
            self._end(begun, self._made(here, site, value, (mark and mark.origin) or inputs))
            return value
        if library_of(type(value)) in LAZY_LIBRARIES:
            # A pool's size reaches no result, though a task's arguments do.
            is_pool = hasattr(type(value), "__enter__")
            inputs = FROM_WORKERS if is_pool else first(inputs, FROM_WORKERS)
        origin = self._made(here, site, value, inputs)
        changed = first(inputs, origin) if is_store else None
        for operand_site, operand in held:
            if operand_site is not None and operand is not value:
                changed = first(changed, self._changed(here, operand_site, operand, inputs, is_discarded))
        if changed is not None:
            for operand_site, operand in held:
                if operand_site is None:
                    self._marks.add(operand, changed)
        if origin is not None and any(operand is value for _, operand in held):
            self._marks.add(value, origin)
        self._end(begun, origin)
        return value

    def zeroed(self, value: Value) -> Value:
        """Memory that is still to be written would differ, and take the blame for whatever is written there."""
        array: Any = value
        if is_a(value, "numpy", "ndarray") and not array.dtype.hasobject:
            array[...] = sys.modules["numpy"].zeros((), array.dtype)
        elif is_a(value, "torch", "Tensor"):
            array.detach().zero_()
        return value

    def operand(self, site: Site, value: Value) -> Value:
        if not is_scalar(value) and not issubclass(type(value), CODE):
            self._here().held.append((site, value))
        return value

    def container(self, value: Value) -> Value:
        if not is_scalar(value):
            self._here().held.append((None, value))
        return value

    def start(self) -> None:
        here = self._here()
        here.inputs = None
        here.held.clear()

    def updated(self, site: Site, value: object) -> None:
        here = self._here()
        here.inputs = self._made(here, site, value, here.inputs)
        if here.inputs is not None and not is_scalar(value):
            self._marks.add(value, here.inputs)

    def stored(self) -> None:
        here = self._here()
        origin = here.inputs or here.divergence or here.callers_divergence
        if origin is not None:
            for _, container in here.held:
                self._marks.add(container, origin)
        here.held.clear()

    def bound(self, site: Site, value: object) -> bool:
        """Looks at one name of a `for`, a `with` or an unpacking."""
        here = self._here()
        if here.inputs is None and is_scalar(value):
            # The whole is the same, so an item that differs was put in another order here.
            self._made(here, site, value, None)
        else:
            self._existing(here, site, value, here.inputs)
        return True

    def returned(self, begun: Begun, value: Value) -> Value:
        self._hand_over(begun, value)
        return value

    def yielded(self, begun: Begun, value: Value) -> Value:
        caller, origin = self._hand_over(begun, value)
        if caller is not None:
            caller.received = origin
        return value

    def demanded(self, begun: Begun, value: Value, demand: Site) -> Value:
        here, site = begun[:2]
        if (demand[0], False) not in self._reported:
            verdict = self._reference.compare(here.scope.next_key(site[0]), self._demanded_digest(demand, value))
            control = here.divergence or here.callers_divergence
            if verdict is Verdict.DIFFERS:
                self._report(demand[0], self._blame(site, here.inputs or self._marks.search(value) or control))
            elif verdict is Verdict.UNMATCHED and (control or here.inputs):
                self._report(demand[0], self._blame(site, first(control, here.inputs)))
        self._end(begun, here.inputs)
        return value

    def tested(self, begun: Begun, value: object) -> bool:
        here, site = begun[:2]
        truth = bool(value)
        self._steer(here, site, truth, here.inputs)
        self._end(begun, None)
        return truth

    def open(self, site: Site) -> None:
        here = self._here()
        here.blocks[site[0]] = Block(here.scope, here.divergence)
        here.inputs = None

    def close(self, site: Site, written: tuple[str, ...], jumps_out: bool) -> None:
        here = self._here()
        block = here.blocks.pop(site[0], None)
        if block is not None and here.divergence is not None:
            self._converge(here, block, _values(written), jumps_out)

    def iterated(self, site: Site, value: Value) -> Value:
        here = self._here()
        if site[0] in here.blocks:
            here.blocks[site[0]].iterated = here.inputs
        return value

    def step(self, site: Site, summary: tuple[Written, ...]) -> bool:
        here = self._activations.get(sys._getframe(1)) or self._here()
        block = here.blocks.get(site[0])
        if block is None:
            return False
        block.steps += 1
        if block.before is not None:
            return False
        if not self.is_cool(site):
            names = {name for _, _, reads in summary for name in reads}
            block.before = {name: self._marks.origin(value) for name, value in _values(names).items()}
            return False
        here.scope = Scope(block.outer_scope.next_key(site[0]))
        here.inputs = first(block.iterated, here.received)
        here.received = None
        return True

    def close_loop(self, site: Site, summary: tuple[Written, ...], jumps_out: bool) -> None:
        here = self._here()
        block = here.blocks.pop(site[0], None)
        if block is None:
            return
        here.scope = Scope(block.outer_scope.next_key(-site[0]))
        names = [name for name, _, _ in summary if isinstance(name, str)]
        # Why a hot loop ended can only be inferred from what its names held before.
        earlier = [origin for origin in (block.before or {}).values() if origin is not None]
        self._steer(here, site, block.steps, here.divergence or block.iterated or min(earlier, default=None))
        if block.before is not None:
            self._infer(here, block.before, summary, _values(names))
        here.scope = block.outer_scope
        if here.divergence is not None:
            self._converge(here, block, _values(names), jumps_out)

    def _nearest(self, frame: FrameType | None) -> Activation | None:
        while frame is not None:
            activation = self._activations.get(frame)
            if activation is not None:
                return activation
            frame = frame.f_back
        return None

    def _here(self) -> Activation:
        """The activation of the hook's caller. A lambda or a comprehension shares that of whoever runs it."""
        frame = sys._getframe(2)
        return self._activations.get(frame) or self._nearest(frame) or Activation(0)

    def _end(self, begun: Begun, origin: Origin | None) -> None:
        here = begun[0]
        here.site = begun[2]
        here.inputs = first(begun[3], origin)
        # A call in an argument must not pass for the callee of the call around it.
        here.traced_calls = begun[5]

    def _compare(self, here: Activation, site: Site, value: object, is_computed: bool) -> tuple[Verdict, int | None]:
        digest = self._reference.digest(site[0], value, is_computed=is_computed)
        return self._reference.compare(here.scope.next_key(site[0]), digest), digest

    def _made(self, here: Activation, site: Site, value: object, inputs: Origin | None) -> Origin | None:
        """Marks a new value, and gives its origin."""
        verdict, digest = self._compare(here, site, value, True)
        if verdict is Verdict.SAME:
            origin = None
        elif verdict is Verdict.DIFFERS:
            origin = self._blame(site, inputs)
        elif verdict is Verdict.UNKNOWN:
            origin = inputs
        else:
            origin = first(inputs, here.divergence or here.callers_divergence)
        self._marks.put(value, origin, digest)
        return origin

    def _existing(self, here: Activation, site: Site, value: object, whole: Origin | None) -> Origin | None:
        """The origin of a value that may have its own mark, which says more than that of the `whole` that held it."""
        verdict, digest = self._compare(here, site, value, False)
        if verdict is Verdict.SAME:
            origin = None
        elif verdict is Verdict.DIFFERS:
            known = self._marks.origin(value) or whole or self._marks.search(value)
            origin = self._blame(site, known or here.divergence or here.arguments)
        else:
            origin = self._marks.origin(value) or (None if self._marks.get(value) else whole)
        self._marks.put(value, origin, digest)
        return origin

    def _changed(
        self, here: Activation, site: Site, operand: object, inputs: Origin | None, is_discarded: bool
    ) -> Origin | None:
        """Looks at an operand after a call, and gives the origin of any difference that the call made in it."""
        mark = self._marks.get(operand)
        verdict, digest = self._compare(here, site, operand, is_discarded)
        if verdict is Verdict.SAME:
            self._marks.put(operand, None, digest)
        elif verdict is Verdict.DIFFERS and not (mark and mark.origin and mark.digest == digest):
            origin = self._blame(site, inputs)
            self._marks.add(operand, origin)
            self._marks.put(operand, origin, digest)
            return origin
        elif digest is None and is_discarded and inputs is not None and not hasattr(type(operand), "shape"):
            self._marks.add(operand, inputs)
            return inputs
        return None

    def _hand_over(self, begun: Begun, value: object) -> tuple[Activation | None, Origin | None]:
        here = begun[0]
        origin = first(here.inputs, here.divergence)
        self._end(begun, None)
        caller = self._nearest(sys._getframe(2).f_back)
        if origin is not None:
            self._marks.put(value, origin)
            if caller is not None:
                caller.inputs = first(caller.inputs, origin)
            elif origin is not FROM_WORKERS and origin.site[0] not in self._shared:
                self._shared.add(origin.site[0])
                self._channel.append("workers", pickle.dumps(origin))
        return caller, origin

    def _steer(self, here: Activation, site: Site, decision: object, inputs: Origin | None) -> None:
        if self._compare(here, site, decision, True)[0] is Verdict.DIFFERS:
            here.divergence = self._last_divergence = first(here.divergence, self._blame(site, inputs))

    def _converge(self, here: Activation, block: Block, written: dict[str, object], jumps_out: bool) -> None:
        """The runs took different ways through the block, so all that either way can write may differ."""
        if here.divergence is not None:
            for value in written.values():
                self._marks.add(value, here.divergence)
        if not jumps_out:
            here.divergence = block.outer_divergence

    def _infer(
        self,
        here: Activation,
        before: dict[str, Origin | None],
        summary: tuple[Written, ...],
        values: dict[str, object],
    ) -> None:
        """Marks what the untraced steps of a hot loop left behind."""
        for written, suspect, reads in summary:
            inputs = here.divergence
            for name in reads:
                inputs = first(inputs, before.get(name))
            if isinstance(written, int):
                # The demand may well have held in this loop, so an origin that is seen later takes precedence.
                self._report(written, self._blame(suspect, inputs)._replace(is_inferred=True))
            elif written in values:
                verdict, digest = self._compare(here, suspect, values[written], True)
                if verdict is Verdict.DIFFERS:
                    inputs = inputs or new_origin(suspect, is_inferred=True)
                self._marks.put(values[written], None if verdict is Verdict.SAME else inputs, digest)

    def _blame(self, site: Site, inputs: Origin | None) -> Origin:
        if inputs is FROM_WORKERS:
            inputs = min(self._workers_origins(), default=None)
        return inputs or new_origin(site)

    def _workers_origins(self) -> list[Origin]:
        """The origins of what threads and worker processes have returned."""
        origins = []
        with open(self._channel.path("workers"), "a+b") as file:
            end = file.tell()
            file.seek(0)
            while file.tell() < end:
                origins.append(pickle.load(file))
        return origins

    def _report(self, demand: int | None, origin: Origin) -> None:
        """With no demand, the origin is for any whose evaluations differ only in their number."""
        if (demand, origin.is_inferred) in self._reported:
            return
        self._reported.add((demand, origin.is_inferred))
        _, statement, expression = origin.site
        self._channel.send(
            "origin", site=demand, statement=statement, expression=expression, is_inferred=origin.is_inferred
        )


def _values(names: Iterable[str]) -> dict[str, object]:
    """The values of those names that are bound in the frame that called the hook."""
    frame = sys._getframe(2)
    scopes = frame.f_globals, frame.f_locals
    return {name: scope[name] for name in names for scope in scopes if name in scope}
