"""Runs the fleet-wide search in a time box, between decisions, so that none waits for it."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from smartprop.cluster.proposal import Proposal
from smartprop.planner.disruption.voluntary.state import Scope
from smartprop.planner.plan import Plan

log = logging.getLogger(__name__)
# Seconds of work: for one search, and before it looks whether a decision is under way.
_TIME_BOX, _SLICE = 10, 0.005
# The rest after a search, in multiples of its work: for the objectives, and for capacity that was not found.
_REST, _REST_IN_VAIN = 40, 10

Proposals = tuple[Proposal, ...]


class Optimiser:
    def __init__(self, on_proposal: Callable[[], None]) -> None:
        self._on_proposal = on_proposal
        self._latest: asyncio.Queue[Plan] = asyncio.Queue(1)
        self._idle = asyncio.Event()
        self._idle.set()
        self._rested_at = 0.0
        self.proposals: Proposals = ()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """A search that ran beside a decision would share the interpreter's lock with it."""
        self._idle.clear()
        try:
            yield
        finally:
            self._idle.set()

    def offer(self, plan: Plan) -> None:
        if plan.state.queue.search:
            if self._latest.full():
                self._latest.get_nowait()
            self._latest.put_nowait(plan)

    async def run(self) -> None:
        while True:
            try:
                self.proposals = await self._search(await self._latest.get())
            except Exception:
                log.exception("The optimiser's search failed; placement goes on without it")
            if self.proposals:
                self._on_proposal()

    async def _search(self, plan: Plan) -> Proposals:
        rested = time.monotonic() >= self._rested_at
        scope = plan.state.queue.search if rested else Scope.DEFRAGMENTATION
        search = _SlicedSearch(plan.search(scope or Scope.DEFRAGMENTATION))
        while not search.done and search.spent < _TIME_BOX:
            await self._idle.wait()
            await asyncio.to_thread(search.work)
        if scope is Scope.EVERYTHING:
            self._rested_at = time.monotonic() + _REST * search.spent
        elif not search.best:
            await asyncio.sleep(_REST_IN_VAIN * search.spent)
        return search.best


class _SlicedSearch:
    def __init__(self, steps: Iterator[Proposals]) -> None:
        self._steps = steps
        self.best: Proposals = ()
        self.spent, self.done = 0.0, False

    def work(self) -> None:
        started = time.thread_time()
        while not self.done and time.thread_time() < started + _SLICE:
            found = next(self._steps, None)
            self.best, self.done = self.best if found is None else found, found is None
        self.spent += time.thread_time() - started
