import itertools
from types import SimpleNamespace

import pytest

from smartprop.controller import writer as module
from smartprop.controller.informers.lister import Lister
from smartprop.controller.informers.snapshots import Snapshots
from smartprop.controller.informers.store import Store
from smartprop.controller.writer import Writer
from smartprop.kube.api_server import ApiError
from smartprop.kube.resources import CLUSTER, POLICY, PROPAGATION, WORKLOADS
from smartprop.planner.observe.cycle import Settings
from smartprop.planner.output.writes import Write
from smartprop.planner.plan import plan
from smartprop.scheduling.scoring.table import Table
from tests.kube.fake_karmada import deployment, ready_cluster, served, smart_policy

DEPLOYMENT = WORKLOADS["Deployment"]
WEB, API = (("shop", f"smartprop-deployment-{name}") for name in ("web", "api"))


class Rig:
    """Two new workloads, planned from one read of the control plane."""

    @classmethod
    async def of(cls, karmada):
        self, store = cls(), Store()
        karmada.put(CLUSTER, ready_cluster())
        for name in ("web", "api"):
            karmada.put(DEPLOYMENT, deployment(name))
            karmada.put(POLICY, smart_policy(name))
        await Lister(karmada.api, store).catch_up(0)
        self.store, self.writer, self.snapshot = (
            store,
            Writer(karmada.api, store),
            Snapshots(store).take(),
        )
        self.plan, self.written = (
            plan(self.snapshot, Table.empty(), Settings()),
            karmada.objects[PROPAGATION.plural],
        )
        return self

    async def carry_out(self, leading=True):
        await self.writer.carry_out(self.plan, self.snapshot, lambda: leading)


@served
async def test_policies_go_before_statuses_and_the_store_has_them_at_once(karmada):
    rig = await Rig.of(karmada)
    await rig.carry_out()
    kinds = [request.path.split("/")[6] for request in karmada.requests if request.method == "PATCH"]
    assert kinds == [PROPAGATION.plural] * 2 + [POLICY.plural] * 2
    assert rig.store.get(PROPAGATION, WEB).weights == {"edge": 2}


def test_a_namespace_with_a_flood_of_writes_goes_last():
    flood = [Write(("busy", f"w{number}"), None, None, None) for number in range(40)]
    lone = Write(("quiet", "web"), None, None, None)
    assert module._floods_last([*flood, lone]) == [lone, *flood]


def test_statuses_that_a_cycle_has_no_time_for_go_first_in_the_next(monkeypatch):
    writer, (a, b, c, d) = Writer(None, Store()), (("shop", name) for name in "abcd")
    monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=itertools.count(step=0.8).__next__))
    assert list(writer._while_time_lasts([a, b, c, d])) == [a, b]
    assert list(writer._while_time_lasts([a, b, d])) == [d, a]


@served
async def test_nothing_is_written_once_the_lead_is_lost(karmada):
    await (await Rig.of(karmada)).carry_out(leading=False)
    assert {request.method for request in karmada.requests} == {"GET"}


@served
async def test_a_write_is_dropped_if_its_workload_was_scaled_since_the_plan(karmada):
    rig = await Rig.of(karmada)
    karmada.put(DEPLOYMENT, deployment("web", replicas=5))
    await rig.carry_out()
    assert list(rig.written) == [API]


@served
async def test_a_policy_that_appeared_since_the_plan_is_not_overwritten(karmada):
    rig = await Rig.of(karmada)
    karmada.put(PROPAGATION, {"metadata": {"namespace": "shop", "name": WEB[1]}, "spec": {"priority": 7}})
    await rig.carry_out()
    assert (rig.written[WEB]["spec"], rig.writer.write_errors) == ({"priority": 7}, {})


@served
async def test_a_refusal_stops_no_other_write_and_is_not_repeated_at_once(karmada):
    rig = await Rig.of(karmada)
    karmada.refuse = lambda request: 403 * (request.method == "PATCH" and request.path.endswith(WEB[1]))
    await rig.carry_out()
    await rig.carry_out()
    assert (list(rig.written), rig.writer.write_errors) == ([API], {WEB: "not today"})
    assert len(karmada.sent("PATCH", WEB[1])) == 1


@served
async def test_an_error_of_ours_over_one_workload_stops_no_other_write(karmada, monkeypatch):
    rig = await Rig.of(karmada)
    monkeypatch.setattr(module, "still_holds", lambda write, *_: 1 / (write.key == API))
    await rig.carry_out()
    assert list(rig.written) == [API] and "ZeroDivisionError" in rig.writer.write_errors[WEB]


@served
async def test_a_write_whose_answer_was_lost_is_read_back_before_the_next_plan(karmada):
    rig, karmada.deaf = await Rig.of(karmada), True
    with pytest.raises(ApiError):
        await rig.carry_out()
    assert not rig.store.of(PROPAGATION)
    await rig.writer.settle()
    assert rig.store.of(PROPAGATION).keys() == {WEB, API}
