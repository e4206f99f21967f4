import time
from types import SimpleNamespace

from smartprop.controller import loop as module
from smartprop.controller.background.trainer import Trainer
from smartprop.controller.feed.feed import Feed
from smartprop.controller.informers.lister import Lister
from smartprop.controller.informers.selected_kinds import SelectedKinds
from smartprop.controller.informers.store import Store
from smartprop.controller.loop import Loop
from smartprop.controller.writer import Writer
from smartprop.kube.resources import CLUSTER, POLICY, PROPAGATION, WORKLOADS
from smartprop.planner.observe.cycle import Settings
from smartprop.sources.live import Sources
from smartprop.sources.member.routes import MemberAccess
from tests.kube.fake_karmada import deployment, ready_cluster, served, smart_policy, until

DEPLOYMENT = WORKLOADS["Deployment"]


async def started(karmada):
    """With no watch, so the loop knows only what it lists and writes."""
    karmada.put(CLUSTER, ready_cluster())
    api, store, leadership = karmada.api, Store(), SimpleNamespace(term=None, since=0)
    lister, feed = (
        Lister(api, store),
        Feed(Sources(karmada.kubeconfig, MemberAccess(proxy=False), []), store, 1, 120),
    )
    parts = Trainer(Settings()), Writer(api, store), SelectedKinds(api, store)
    loop = Loop(store, lister, feed, leadership, *parts, Settings())
    for part in (lister, feed, loop):
        karmada.start(part.run())
    lister.request()
    await lister.synced.wait()
    karmada.put(DEPLOYMENT, deployment())
    karmada.put(POLICY, smart_policy())
    return loop, leadership


def lead(leadership, term):
    leadership.term, leadership.since = term, time.monotonic()


@served
async def test_a_standby_plans_nothing_and_a_new_leader_lists_first(karmada):
    loop, leadership = await started(karmada)
    beat = loop.heartbeat
    await until(lambda: loop.heartbeat > beat)
    assert loop.last_plan is None and not karmada.objects[PROPAGATION.plural]
    await until(lambda: loop._store.clusters() and not loop._store._dirty)
    lead(leadership, 1)
    await until(lambda: karmada.objects[PROPAGATION.plural])


@served
async def test_state_is_carried_from_cycle_to_cycle_but_not_into_a_new_term(karmada, monkeypatch):
    states, real = [], module.plan
    monkeypatch.setattr(module, "plan", lambda *arguments: states.append(arguments[-1]) or real(*arguments))
    _, leadership = await started(karmada)
    lead(leadership, 1)
    await until(lambda: len(states) >= 2)
    assert states[0] is None and states[1] is not None
    lead(leadership, 2)
    await until(lambda: states.count(None) == 2)


@served
async def test_a_cycle_that_karmada_refuses_is_reported_and_tried_again(karmada):
    loop, leadership = await started(karmada)
    karmada.refuse = lambda request: 429 * (request.method == "PATCH")
    lead(leadership, 1)
    await until(lambda: loop.problem == "not today")
    karmada.refuse = lambda _: None
    await until(lambda: karmada.objects[PROPAGATION.plural] and not loop.problem)
