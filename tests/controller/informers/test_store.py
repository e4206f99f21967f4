"""Watches, lists and our own writes reach the store in any order."""

from smartprop.api.policy import Object
from smartprop.controller.informers.store import Store
from smartprop.kube.resources import PROPAGATION as KIND

KEY = "shop", "web"


def at(revision):
    return Object(namespace="shop", name="web", resource_version=str(revision))


def test_a_late_event_does_not_undo_our_write():
    store = Store()
    store.put(KIND, at(10))
    store.put(KIND, at(9))
    store.remove(KIND, KEY, 8)
    assert store.get(KIND, KEY) == at(10)


def test_a_list_removes_what_a_gap_hid_and_a_late_event_does_not_revive_it():
    store = Store()
    store.put(KIND, at(5))
    store.replace(KIND, [], 20)
    store.put(KIND, at(6))
    assert list(store.of(KIND).values()) == []
    store.put(KIND, at(21))
    assert list(store.of(KIND).values()) == [at(21)]


def test_a_slow_list_neither_revives_a_deleted_object_nor_drops_a_new_one():
    store = Store()
    store.remove(KIND, KEY, 30)
    store.replace(KIND, [at(5)], 20)
    assert list(store.of(KIND).values()) == []
    store.put(KIND, at(31))
    store.replace(KIND, [], 25)
    assert list(store.of(KIND).values()) == [at(31)]
