import time

import pytest

from smartprop.controller.informers import lister as module
from smartprop.controller.informers.lister import Lister
from smartprop.controller.informers.store import Store
from smartprop.kube.resources import WORKLOADS
from tests.kube.fake_karmada import deployment, served, until

DEPLOYMENT = WORKLOADS["Deployment"]


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(module, "_RETRY", 0.01)


def started(karmada):
    store = Store()
    lister = Lister(karmada.api, store)
    karmada.start(lister.run())
    lister.request()
    return lister, store


@served
async def test_a_missing_crd_is_named_and_nothing_starts_until_it_is_installed(karmada):
    karmada.refuse = lambda request: 404 * request.path.endswith("/smartpropagationpolicies")
    lister, _ = started(karmada)
    await until(lambda: "is its CRD installed" in lister.problem)
    assert not lister.permitted.is_set() and not lister.synced.is_set()
    karmada.refuse = lambda _: None
    await until(lambda: lister.synced.is_set() and not lister.problem)


@served
async def test_an_unreadable_object_hides_no_other(karmada):
    karmada.put(DEPLOYMENT, deployment("bad", replicas="many"))
    karmada.put(DEPLOYMENT, deployment())
    lister, store = started(karmada)
    await lister.synced.wait()
    assert list(store.of(DEPLOYMENT)) == [("shop", "web")]


@served
async def test_a_failed_list_is_tried_again_and_removes_what_a_gap_hid(karmada):
    karmada.put(DEPLOYMENT, deployment())
    lister, store = started(karmada)
    await lister.synced.wait()
    karmada.delete(DEPLOYMENT, ("shop", "web"), tell=False)
    karmada.refuse = lambda _: 500
    lister.request(DEPLOYMENT)
    await until(lambda: lister.problem)
    assert store.of(DEPLOYMENT)
    karmada.refuse = lambda _: None
    await until(lambda: not store.of(DEPLOYMENT))


@served
async def test_catching_up_lists_only_if_the_last_list_is_older(karmada):
    before, (lister, store) = time.monotonic(), started(karmada)
    await lister.synced.wait()
    karmada.put(DEPLOYMENT, deployment(), tell=False)
    await lister.catch_up(before)
    assert not store.of(DEPLOYMENT)
    await lister.catch_up(time.monotonic())
    assert store.of(DEPLOYMENT)
