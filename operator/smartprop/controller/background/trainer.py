"""Learns the table again when the fleet drifts, in a process of its own so that no decision waits."""

import asyncio
import logging
import os
import pickle
import sys
import time

from smartprop.cluster.snapshot import Snapshot
from smartprop.controller.metrics.counters import ERRORS
from smartprop.planner.experience import Census, experience_of
from smartprop.planner.observe.cycle import Settings
from smartprop.planner.state import PlannerState
from smartprop.scheduling.scoring.table import Table

log = logging.getLogger(__name__)
_PAUSE = 10
# The share of a core that looking for drift may take.
_DUTY = 0.003


class Trainer:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._latest: asyncio.Queue[tuple[Snapshot, PlannerState | None]] = asyncio.Queue(1)
        self._learned: Census | None = None
        self.table = Table.empty()

    def offer(self, snapshot: Snapshot, known: PlannerState | None = None) -> None:
        if self._latest.full():
            self._latest.get_nowait()
        self._latest.put_nowait((snapshot, known))

    async def run(self) -> None:
        while True:
            try:
                # The pause is out here, so that it keeps no old snapshot alive.
                await asyncio.sleep(await self._follow(*await self._latest.get()))
            except Exception:
                ERRORS.labels("training").inc()
                log.exception("Training failed; the last table stays in use")
                await asyncio.sleep(_PAUSE)

    async def _follow(self, snapshot: Snapshot, known: PlannerState | None) -> float:
        """Returns the seconds to rest."""
        if not snapshot.workloads:
            return 0
        census, cpu_seconds = await asyncio.to_thread(_timed_census, snapshot)
        drifted = self._learned is None or census.drifted_from(self._learned)
        if drifted and await self._train(snapshot, known):
            self._learned = census
        return _PAUSE * drifted + max(1, cpu_seconds / _DUTY)

    async def _train(self, snapshot: Snapshot, known: PlannerState | None) -> bool:
        started = time.monotonic()
        experience = await asyncio.to_thread(experience_of, snapshot, self._settings, known)
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "smartprop.controller.background.training_process"),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        )
        try:
            output, _ = await process.communicate(pickle.dumps((experience.nodes, experience.mix)))
        except asyncio.CancelledError:
            process.kill()
            await process.wait()
            raise
        if process.returncode:
            ERRORS.labels("training").inc()
            log.warning("Training failed with exit code %d; the last table stays in use", process.returncode)
            return False
        self.table = pickle.loads(output)
        log.info("Trained on %d workloads in %.1f s", len(experience.mix), time.monotonic() - started)
        return True


def _timed_census(snapshot: Snapshot) -> tuple[Census, float]:
    started = time.thread_time()
    return Census.of(snapshot), time.thread_time() - started
