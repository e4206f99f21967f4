"""Each cluster's picture: from its API while that is watched, and from Prometheus otherwise."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from smartprop.cluster.member_arrays import confirmed
from smartprop.cluster.members import Member
from smartprop.controller.feed.historian import Historian
from smartprop.controller.feed.member_watches import MemberWatches
from smartprop.controller.feed.polls import Polls
from smartprop.controller.informers.store import Store
from smartprop.sources.live import Sources
from smartprop.sources.member.routes import Routes
from smartprop.sources.readings import Readings


@dataclass
class _Seen:
    readings: Readings = field(default_factory=Readings)
    member: Member = field(default_factory=lambda: Readings().member)


class Feed:
    def __init__(self, sources: Sources, store: Store, poll_interval: float, max_data_age: float) -> None:
        self._store = store
        routes = Routes(sources.kubeconfig, sources.access)
        self.changed = asyncio.Event()
        self._watches = MemberWatches(routes, store, max_data_age, self.changed.set)
        self._polls = Polls(sources.endpoints, store, self._watches.by_cluster, poll_interval)
        self.historian = Historian(sources.endpoints, sources.history_days, store.clusters)
        self._seen: dict[tuple[str, str], _Seen] = {}
        self._primed = False

    @property
    def primed(self) -> bool:
        """Every source has had its chance, so that a restart does not plan from summaries."""
        self._primed = self._primed or (self._polls.primed and self._watches.primed)
        return self._primed

    @property
    def answers(self) -> int:
        return self._polls.answers

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self._watches.run())
            group.create_task(self._polls.run())
            group.create_task(self.historian.run())

    def confirm_after(self, clusters: Iterable[str], moment: float) -> None:
        """Asks these clusters' watches for proof that they are current, which a quiet one gives slowly."""
        for watch in filter(None, map(self._watches.by_cluster.get, clusters)):
            watch.confirm_after(moment)

    async def members(self) -> dict[str, Member]:
        identities = [(name, cluster.uid) for name, cluster in self._store.clusters().items()]
        self._seen = {key: await self._look(key[0], self._seen.get(key) or _Seen()) for key in identities}
        return {name: seen.member for (name, _), seen in self._seen.items()}

    async def _look(self, name: str, last: _Seen) -> _Seen:
        watch = self._watches.by_cluster.get(name)
        api, observed_at = await watch.picture() if watch else (None, 0)
        readings = replace(self._polls.by_cluster.get(name, Readings()), api=api)
        member = last.member if readings == last.readings else readings.member
        if api and not api.problem:
            member = confirmed(member, observed_at)
        elif watch and _goes_back(last.member, member, watch.changed_at):
            return last
        return _Seen(readings, member)


def _goes_back(last: Member, following: Member, changed_at: float) -> bool:
    """Prometheus takes over only once it has caught up with what the watch showed."""
    behind = not following.problem and following.observed_at < max(last.observed_at, changed_at)
    return behind and last.source == "memberApi"
