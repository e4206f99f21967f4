"""What kube/kopf_watches.py assumes of Kopf. After an upgrade, a failure here says what to look at."""

import kopf

from smartprop.kube.kopf_watches import Watches
from smartprop.kube.resources import WATCHED, WORKLOADS
from tests.kube.fake_karmada import deployment, served, until

DEPLOYMENT, KEY = WORKLOADS["Deployment"], ("shop", "web")


async def watching(karmada):
    changes, gaps = [], []
    watches = Watches(karmada.api, lambda _, change: changes.append(change), gaps.append)
    karmada.start(watches.run())
    await until(lambda: watches.healthy)
    return changes, gaps


def test_it_is_the_minor_version_that_was_read():
    assert kopf.__version__.startswith("1.45.")


@served
async def test_its_list_gives_only_the_revision_and_each_is_reported_as_a_gap(karmada):
    karmada.put(DEPLOYMENT, deployment())
    changes, gaps = await watching(karmada)
    listed, watched = karmada.sent("GET", "deployments")
    assert listed.query["fieldSelector"] == "metadata.name=-"
    assert "fieldSelector" not in watched.query and watched.query["resourceVersion"] == str(karmada.revision)
    assert (changes, set(gaps)) == ([], set(WATCHED))

    karmada.tell("deployments", "ERROR", {"code": 410})
    await until(lambda: gaps.count(DEPLOYMENT) == 2)


@served
async def test_it_passes_on_every_event_in_order_and_writes_nothing(karmada):
    changes, _ = await watching(karmada)
    for replicas in (1, 2):
        item = deployment(replicas=replicas)
        item["metadata"]["finalizers"] = ["kopf.zalando.org/KopfFinalizerMarker"]
        karmada.put(DEPLOYMENT, item)
        await until(lambda: len(changes) == replicas)  # noqa: B023 - It is awaited at once.
    karmada.delete(DEPLOYMENT, KEY)
    await until(lambda: len(changes) == 3)
    assert [(each.key, each.item and each.item.replicas, each.deleted) for each in changes] == [
        (KEY, 1, False),
        (KEY, 2, False),
        (KEY, None, True),
    ]
    assert {request.method for request in karmada.requests} == {"GET"}


@served
async def test_it_gives_up_on_a_refused_watch_and_is_started_afresh(karmada, monkeypatch, caplog):
    monkeypatch.setattr("smartprop.kube.kopf_watches._GIVE_UP", 2)
    karmada.refuse = lambda request: 403 * ("watch" in request.query)
    watches = Watches(karmada.api, lambda *_: None, lambda _: None)
    karmada.start(watches.run())
    await until(lambda: "are restarted" in caplog.text)
    karmada.refuse = lambda _: None
    await until(lambda: watches.healthy)
