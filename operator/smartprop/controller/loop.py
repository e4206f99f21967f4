"""The one planning loop."""

import asyncio
import logging
import time

from smartprop.api.errors import InputError
from smartprop.cluster.snapshot import Snapshot
from smartprop.controller.background.optimiser import Optimiser
from smartprop.controller.background.trainer import Trainer
from smartprop.controller.feed.feed import Feed
from smartprop.controller.informers.lister import Lister
from smartprop.controller.informers.selected_kinds import SelectedKinds
from smartprop.controller.informers.snapshots import Snapshots
from smartprop.controller.informers.store import Store
from smartprop.controller.lease import Leadership
from smartprop.controller.metrics.counters import ERRORS, PLAN_SECONDS
from smartprop.controller.metrics.predictions import Predictions
from smartprop.controller.pace import Pace
from smartprop.controller.writer import Writer
from smartprop.kube.api_server import ApiError
from smartprop.planner.isolation import without_failed
from smartprop.planner.observe.cycle import Settings
from smartprop.planner.plan import Plan, plan
from smartprop.planner.state import PlannerState

log = logging.getLogger(__name__)


class Loop:
    def __init__(
        self,
        store: Store,
        lister: Lister,
        feed: Feed,
        leadership: Leadership,
        trainer: Trainer,
        writer: Writer,
        kinds: SelectedKinds,
        settings: Settings,
    ) -> None:
        self._store, self._lister, self._feed, self._leadership = store, lister, feed, leadership
        self._trainer, self._writer, self._settings = trainer, writer, settings
        self._kinds, self._snapshots = kinds, Snapshots(store)
        self._state: PlannerState | None = None
        self._term: int | None = None
        self._pace = Pace(store, feed)
        self._predictions = Predictions()
        self.optimiser = Optimiser(on_proposal=feed.changed.set)
        self.last_plan: Plan | None = None
        self.heartbeat = time.monotonic()
        self.problem = ""
        # It has read enough to plan, whether or not it leads.
        self.is_warm = False

    async def run(self) -> None:
        while True:
            await self._pace.until_due()
            self.heartbeat = time.monotonic()
            try:
                await self._cycle()
                self.problem = ""
            except (ApiError, InputError) as error:
                ERRORS.labels("karmada").inc()
                if str(error) != self.problem:
                    log.warning("The cycle is retried: %s", error)
                self.problem = str(error)
                await asyncio.sleep(error.retry_after if isinstance(error, ApiError) else 1)
            except Exception as error:
                ERRORS.labels("planning").inc()
                log.exception("The cycle failed")
                self.problem = f"planning failed with {type(error).__name__}"
                await asyncio.sleep(5)

    async def _cycle(self) -> None:
        term = self._leadership.term
        self.is_warm = self._lister.synced.is_set() and self._feed.primed
        if term is None or not self.is_warm:
            self.last_plan = None
            self._snapshots.catch_up()  # Or a standby would collect every key that ever changed.
            self._pace.skipped()
            return
        if term != self._term:
            # The last leader's writes must all be in view, and our waits may span a time we did not watch.
            await self._lister.catch_up(self._leadership.since)
            self._term, self._state = term, None
        await self._writer.settle()
        snapshot = await self._snapshot()
        with self.optimiser.paused():
            decided = await asyncio.to_thread(self._plan, snapshot)
        _report_failures(decided, self.last_plan)
        self.last_plan = decided
        if not self._state:
            log.info("First plan as leader, for %d policies", len(snapshot.policies))
        self._state = decided.state
        self._ask_for_evidence(decided)
        self.optimiser.offer(decided)
        self._trainer.offer(without_failed(decided.state.failures, snapshot), decided.state)
        await self._writer.carry_out(decided, snapshot, lambda: self._beat() == term)
        await asyncio.to_thread(self._predictions.count, decided.cycle)

    async def _snapshot(self) -> Snapshot:
        members = await self._feed.members()
        served, unread = await self._kinds.current(self._snapshots.selected_kinds())
        return self._snapshots.take(
            now=time.time(),
            members=members,
            write_errors=dict(self._writer.write_errors),
            learned=self._feed.historian.learned,
            proposals=self.optimiser.proposals,
            served=served,
            unread=unread,
        )

    def _plan(self, snapshot: Snapshot) -> Plan:
        started = time.thread_time()
        with PLAN_SECONDS.time():
            decided = plan(snapshot, self._trainer.table, self._settings, self._state)
        pending = (
            item for items in decided.findings.values() for item in items if item.conditions != ("Degraded",)
        )
        in_turns = any(
            each.waits.behind_since or (each.waits.gathering and each.waits.passed_over_at)
            for each in decided.active
        )
        self._pace.planned(time.thread_time() - started, settled=not any(pending), in_turns=in_turns)
        return decided

    def _ask_for_evidence(self, decided: Plan) -> None:
        """A count is lowered, or old pods taken to be gone, only on data newer than the last write."""
        for decision in decided.active:
            info, step = decision.info, decision.record.step
            clusters = info.counts if decision.policy.spec.rebalance.enabled else decision.unschedulable
            clusters = step.before if step and step.vacating else clusters
            if clusters:
                self._feed.confirm_after(clusters, info.record.written_at)

    def _beat(self) -> int | None:
        self.heartbeat = time.monotonic()
        return self._leadership.term


def _report_failures(decided: Plan, last: Plan | None) -> None:
    """Each try counts, and the first is logged."""
    known = last.state.failures if last else {}
    for ref, failure in decided.state.failures.items():
        ERRORS.labels("planning").inc(failure.at == decided.cycle.now)
        if ref not in known:
            fields = {"namespace": ref.namespace, "object": str(ref)}
            log.error(
                "%s/%s could not be planned, and is frozen",
                ref.namespace,
                ref,
                exc_info=failure.error,
                extra=fields,
            )
