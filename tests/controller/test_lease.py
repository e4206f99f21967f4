import asyncio
import time

import pytest

from smartprop.controller import lease
from smartprop.controller.lease import Leadership
from tests.kube.fake_karmada import served, until


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    for name, seconds in {"_DURATION": 1.5, "_MARGIN": 0.7, "_PERIOD": 0.02}.items():
        monkeypatch.setattr(lease, name, seconds)


def contender(karmada, on_contact=lambda: None, is_warm=lambda: True):
    leadership = Leadership(karmada.api, "system", on_contact, is_warm)
    return leadership, asyncio.create_task(leadership.run())


@served
async def test_a_leader_that_dies_has_stopped_before_another_leads(karmada):
    first, task = contender(karmada)
    await until(lambda: first.term)
    second, _ = contender(karmada)
    task.cancel()
    await until(lambda: second.term)
    assert first.term is None


@served
async def test_a_lease_that_is_renewed_is_not_taken_and_one_that_is_released_is(karmada, monkeypatch):
    monkeypatch.setattr(lease, "_DURATION", 600)
    first, task = contender(karmada)
    await until(lambda: first.term)
    second, _ = contender(karmada)
    await until(lambda: len(karmada.sent("GET", "leases")) > 10)
    assert second.term is None
    task.cancel()
    await asyncio.sleep(0.1)
    await first.release()
    await until(lambda: second.term)


@served
async def test_a_replica_that_is_starting_leaves_a_free_lease_to_one_that_can_plan(karmada, monkeypatch):
    monkeypatch.setattr(lease, "_HEAD_START", 10_000)
    first, task = contender(karmada, is_warm=lambda: False)
    await until(lambda: first.term)
    starting, _ = contender(karmada, is_warm=lambda: False)
    task.cancel()
    await asyncio.sleep(0.1)
    await first.release()
    asked = len(karmada.requests)
    await until(lambda: len(karmada.requests) > asked + 5)
    assert starting.term is None
    monkeypatch.setattr(lease, "_HEAD_START", 2)
    await until(lambda: starting.term)


@served
async def test_a_leader_that_is_cut_off_stops_and_comes_back_in_a_new_term(karmada):
    contacts = []
    leadership, _ = contender(karmada, lambda: contacts.append(1))
    await until(lambda: leadership.term)
    term, karmada.refuse = leadership.term, lambda _: 503
    await until(lambda: leadership.term is None)
    assert "cannot keep the Lease system/smartprop" in leadership.problem
    karmada.refuse = lambda _: None
    await until(lambda: leadership.term and not leadership.problem and contacts)
    assert leadership.term > term


@served
async def test_a_leader_renews_its_lease_while_its_event_loop_is_busy(karmada):
    async def renewals_while_blocked():
        leadership, _ = contender(karmada)
        await until(lambda: leadership.term)
        before = len(karmada.sent("PATCH", "leases"))
        for _ in range(2000):
            if (renewals := len(karmada.sent("PATCH", "leases")) - before) >= 5:
                break
            time.sleep(0.005)  # Never yields to the loop.
        return renewals

    assert await asyncio.to_thread(asyncio.run, renewals_while_blocked()) >= 5


@served
async def test_an_unforeseen_error_in_keeping_the_lease_reaches_the_operator(karmada):
    first, _ = contender(karmada)
    await until(lambda: first.term)
    _, task = contender(karmada, is_warm=lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        await task
