"""Balancing work whose cost nobody knows in advance.

A task gets a piece of work and a time allowance, and hands back what it did not reach. Whenever
there are fewer pieces than the executor has slots, a returned piece is split. So tasks last about
as long as asked however uneven the work, new workers are fed at once, and the queue never holds
more pieces than there have been slots.
"""

import itertools
import time
from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

from pdfast.execution.executor import Executor, Task

Piece = TypeVar("Piece")

HEARTBEAT_SECONDS = 0.1


class WorkQueue(Generic[Piece]):
    """The pieces of a job that are not yet done, running ones included."""

    def __init__(self, pieces: Iterable[Piece], split: Callable[[Piece, int], list[Piece]]) -> None:
        """`split(piece, n)` cuts a piece into at most n."""
        self._keys = itertools.count()
        self._pieces = dict(zip(self._keys, pieces, strict=False))
        self._split = split

    @property
    def pieces(self) -> list[Piece]:
        return list(self._pieces.values())

    def drain(
        self,
        executor: Executor,
        task: Callable[..., tuple[Any, Piece | None]],
        *,
        absorb: Callable[[Any], None],
        heartbeat: Callable[[], None],
        context: Callable[[], tuple[Any, ...]] = tuple,
    ) -> None:
        """Run `task(shared, piece, seconds, *context()) -> (finding, rest)` until all is done.

        Each finding is absorbed once, before its piece leaves the queue, so an exception at any
        point loses no work. `heartbeat` is called often, and raises to stop.
        """
        running: dict[Task, int] = {}
        start, most_parts = time.monotonic(), executor.slots()
        while self._pieces:
            slots = executor.slots()
            idle = self._idle_pieces(set(running.values()), slots, most_parts)
            # Near the end, cutting each remnant into many crumbs would only swamp the driver.
            most_parts = 3
            # Tasks grow with the job, so the wait for the last one is a small share of the whole.
            # They are short while slots stand empty, since only a returned piece can be split.
            seconds = (time.monotonic() - start) / 10 if len(self._pieces) >= slots else 0
            seconds = max(
                executor.shortest_task(len(self._pieces)), min(seconds, executor.longest_task)
            )
            arguments = context()
            for key in idle[: max(0, slots - len(running))]:
                running[executor.submit(task, self._pieces[key], seconds, *arguments)] = key
            for finished in executor.wait(running, HEARTBEAT_SECONDS):
                key = running.pop(finished)
                finding, rest = finished.result()
                absorb(finding)
                if rest is None:
                    del self._pieces[key]
                else:
                    self._pieces[key] = rest
            heartbeat()

    def _idle_pieces(self, busy: set[int], slots: int, most_parts: int) -> list[int]:
        idle = [key for key in self._pieces if key not in busy]
        for position, key in enumerate(idle):
            wanted = -((len(self._pieces) - slots) // (len(idle) - position))
            if wanted > 0:
                first, *others = self._split(self._pieces[key], min(wanted + 1, most_parts))
                self._pieces.update({key: first} | {next(self._keys): part for part in others})
        return [key for key in self._pieces if key not in busy]


class Pace:
    """How many items to hand a kernel at once, learnt from how long the last ones took."""

    SECONDS = 0.04

    def __init__(self, most: int) -> None:
        self._most = most
        self._per_second = 0.0
        self._last_count = 0

    def items_in(self, seconds: float) -> int:
        """Return how many items should fit in this time, erring low."""
        return min(int(self._per_second * seconds), 8 * self._last_count, self._most)

    def chunks(self, count: int, seconds: float) -> Iterable[tuple[int, int]]:
        """Yield (start, stop) pairs, timing the caller's work, until count or seconds run out."""
        start, now = 0, time.perf_counter()
        deadline = now + seconds
        while start < count and (start == 0 or now < deadline):
            stop = min(count, start + max(1, self.items_in(self.SECONDS)))
            yield start, stop
            before, now = now, time.perf_counter()
            self._per_second = (stop - start) / max(now - before, 1e-7)
            self._last_count = max(stop - start, self._last_count // 2)
            start = stop
