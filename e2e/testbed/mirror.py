"""The two halves of a small controller: a watched copy of one kind, and a loop that acts on it."""

import logging
import threading

from .client import ApiError

log = logging.getLogger(__name__)


class Mirror:
    """Every object of one kind. Stored objects are replaced and never changed, so readers need no copy."""

    def __init__(self, api, api_version, kind):
        self.api = api
        self.type = {"apiVersion": api_version, "kind": kind}
        self.listeners = []
        self.connected = False
        self._objects = {}
        self._version = 0
        self._lock = threading.Lock()
        self._stopped = threading.Event()

    def start(self):
        """Lists before it returns, so that an empty mirror means there are no objects."""
        self._list()
        threading.Thread(target=self._run, name=f"mirror {self.type['kind']}", daemon=True).start()
        return self

    def stop(self):
        self._stopped.set()

    def all(self):
        with self._lock:
            return list(self._objects.values())

    def get(self, namespace, name):
        return self._objects.get((namespace, name))

    def record(self, obj):
        """Takes in the answer to our own write, so that the next pass does not repeat it."""
        with self._lock:
            if _version(obj) > self._version:
                self._objects[_key(obj)] = obj
        return obj

    def _run(self):
        while not self._stopped.is_set():
            try:
                if not self.connected:
                    self._list()
                self._follow()
                self._list()
            except ApiError:
                if self.connected:
                    self.connected = False
                    self._notify()
                self._stopped.wait(0.25)

    def _list(self):
        found = self.api.request("GET", self.api.path(*self.type.values()))
        with self._lock:
            self._objects = {_key(item): {**self.type, **item} for item in found["items"]}
            self._version = _version(found)
        self.connected = True
        self._notify()

    def _follow(self):
        for event in self.api.watch(*self.type.values(), self._version):
            if event["type"] == "ERROR":
                return
            self._take(event["object"], deleted=event["type"] == "DELETED")
            self._notify()

    def _take(self, obj, deleted):
        with self._lock:
            self._version = _version(obj)
            known = self._objects.get(_key(obj))
            if known and _version(known) > self._version:
                return
            if deleted:
                self._objects.pop(_key(obj), None)
            else:
                self._objects[_key(obj)] = obj

    def _notify(self):
        for listener in self.listeners:
            listener()


def _key(obj):
    return obj["metadata"].get("namespace"), obj["metadata"]["name"]


def _version(obj):
    return int(obj["metadata"]["resourceVersion"])


class Loop:
    """Runs `step` when woken. A step returns True to run again shortly without being woken."""

    def __init__(self, name, step):
        self._step = step
        self._woken = threading.Event()
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self.wake = self._woken.set

    def start(self):
        self._thread.start()

    def stop(self):
        self._stopped.set()
        self.wake()

    def _run(self):
        # The pause gathers a burst of events into one step.
        while not self._stopped.wait(0.02):
            self._woken.clear()
            try:
                again = self._step()
            except ApiError as error:
                log.debug("%s retries after %s", self._thread.name, error)
                again = True
            except Exception:
                log.exception("%s failed", self._thread.name)
                again = True
            self._woken.wait(0.2 if again else None)
