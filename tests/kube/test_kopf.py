"""What kube/kopf_watches.py assumes of Kopf. After an upgrade, a failure here says what to look at."""

import kopf

from smartprop.kube.kopf_watches import PolicyWatches
from smartprop.kube.resources import POLICIES, POLICY
from tests.kube.fake_karmada import served, smart_policy, until

KEY = ("shop", "web")


async def watching(karmada):
    changes, gaps = [], []
    watches = PolicyWatches(karmada.api, lambda _, change: changes.append(change), gaps.append)
    karmada.start(watches.run())
    await until(lambda: watches.healthy)
    return changes, gaps


def test_it_is_the_minor_version_that_was_read():
    assert kopf.__version__.startswith("1.45.")


@served
async def test_its_list_gives_only_the_revision_and_each_is_reported_as_a_gap(karmada):
    karmada.put(POLICY, smart_policy())
    changes, gaps = await watching(karmada)
    listed, watched = karmada.sent("GET", POLICY.plural)
    assert listed.query["fieldSelector"] == "metadata.name=-"
    assert "fieldSelector" not in watched.query and watched.query["resourceVersion"] == str(karmada.revision)
    assert (changes, set(gaps)) == ([], set(POLICIES))

    karmada.tell(POLICY.plural, "ERROR", {"code": 410})
    await until(lambda: gaps.count(POLICY) == 2)


@served
async def test_it_passes_on_every_event_in_order_and_writes_nothing(karmada):
    changes, _ = await watching(karmada)
    for priority in (1, 2):
        item = smart_policy()
        item["spec"]["priority"] = priority
        item["metadata"]["finalizers"] = ["kopf.zalando.org/KopfFinalizerMarker"]
        karmada.put(POLICY, item)
        await until(lambda: len(changes) == priority)  # noqa: B023 - It is awaited at once.
    karmada.delete(POLICY, KEY)
    await until(lambda: len(changes) == 3)
    assert [(each.key, each.item and each.item.spec.priority, each.deleted) for each in changes] == [
        (KEY, 1, False),
        (KEY, 2, False),
        (KEY, None, True),
    ]
    assert {request.method for request in karmada.requests} == {"GET"}


@served
async def test_it_gives_up_on_a_refused_watch_and_is_started_afresh(karmada, monkeypatch, caplog):
    monkeypatch.setattr("smartprop.kube.kopf_watches._GIVE_UP", 2)
    karmada.refuse = lambda request: 403 * ("watch" in request.query)
    watches = PolicyWatches(karmada.api, lambda *_: None, lambda _: None)
    karmada.start(watches.run())
    await until(lambda: "are restarted" in caplog.text)
    karmada.refuse = lambda _: None
    await until(lambda: watches.healthy)
