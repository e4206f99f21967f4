import pytest

from smartprop.controller.informers import watches as module
from smartprop.controller.informers.store import Store
from smartprop.controller.informers.watches import Watches
from smartprop.kube.resources import POLICY, WATCHED, WORKLOADS
from tests.kube.fake_karmada import deployment, served, smart_policy, until

DEPLOYMENT, KEY = WORKLOADS["Deployment"], ("shop", "web")


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(module, "_RETRY", 0.01)
    monkeypatch.setattr(module, "RECONNECT", 0.05)


async def watching(karmada):
    store, gaps = Store(), []
    watches = Watches(karmada.api, store, gaps.append)
    karmada.start(watches.run())
    await until(lambda: watches.healthy)
    return watches, store, gaps


@served
async def test_every_kind_starts_with_a_gap_and_its_changes_reach_the_store(karmada):
    _, store, gaps = await watching(karmada)
    assert sorted(gaps, key=WATCHED.index) == list(WATCHED)
    karmada.put(DEPLOYMENT, deployment())
    karmada.put(POLICY, smart_policy())
    await until(lambda: store.get(DEPLOYMENT, KEY) and store.get(POLICY, KEY))
    karmada.delete(DEPLOYMENT, KEY)
    await until(lambda: not store.of(DEPLOYMENT))


@served
async def test_a_watch_that_fails_is_unhealthy_and_resumes_from_the_present_with_a_gap(karmada):
    watches, _, gaps = await watching(karmada)
    karmada.refuse = lambda request: 403 * ("watch" in request.query)
    karmada.tell(DEPLOYMENT.plural, "ERROR", {"code": 410})
    await until(lambda: not watches.healthy)
    assert gaps.count(DEPLOYMENT) == 1

    karmada.put(DEPLOYMENT, deployment(), tell=False)
    asked = len(karmada.requests)
    await until(lambda: len(karmada.requests) > asked + 2)
    karmada.refuse = lambda _: None
    await until(lambda: watches.healthy)
    assert gaps.count(DEPLOYMENT) == 2
    assert karmada.sent("GET", DEPLOYMENT.plural)[-1].query["resourceVersion"] == str(karmada.revision)
