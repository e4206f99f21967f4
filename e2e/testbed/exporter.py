"""One member's metrics endpoint, with the faults that real monitoring has."""

import threading
import time
from collections import deque

from . import metrics
from .prometheus import Target
from .server import Server

SERIES = {
    "Node": metrics.node_series,
    "Pod": metrics.pod_series,
    "ReplicaSet": metrics.replica_set_series,
    "ResourceQuota": metrics.quota_series,
    "LimitRange": metrics.limit_range_series,
}


class Exporter:
    """The attributes set in `reset` are the knobs. docs/development/testbed.md describes them."""

    def __init__(self, mirrors):
        self._mirrors = mirrors
        self._lock = threading.Lock()
        self._history = deque()
        self._lines = {}
        self._counted_at = time.monotonic()
        # Counters of a machine that has been up for a while.
        self._busy_seconds, self._idle_seconds = 10_000.0, 90_000.0
        self.reset()
        self._server = Server(self._respond)
        self.address = self._server.address

    def reset(self):
        self.lag = 0
        self.hidden = set()
        self.down = False
        self.node_labels = False
        self.cpu_usage = 0.0
        self.memory_usage = 0.0
        self.instance_by_address = False

    def target(self, **labels):
        return Target(self.address, labels, is_down=lambda: self.down)

    def stop(self):
        self._server.stop()

    @property
    def lag(self):
        return self._lag

    @lag.setter
    def lag(self, seconds):
        """The state stands still from now until it is that old, so a lag never undoes a test's set-up."""
        with self._lock:
            self._lag = seconds
            self._history = deque([(time.monotonic(), self._objects())])

    def text(self):
        with self._lock:
            objects = self._lagged_objects()
            lines = self._object_lines(objects) + self._node_lines(objects)
        return "".join(line for name, line in lines if name not in self.hidden)

    def _respond(self, _request):
        return (503, "down\n") if self.down else (200, self.text())

    def _objects(self):
        return [obj for mirror in self._mirrors for obj in mirror.all()]

    def _lagged_objects(self):
        moment = time.monotonic()
        self._history.append((moment, self._objects()))
        while len(self._history) > 1 and self._history[1][0] <= moment - self._lag:
            self._history.popleft()
        return self._history[0][1]

    def _object_lines(self, objects):
        # Most objects are as they were a second ago, and the bed shares its CPU with what it measures.
        versions = {(obj["metadata"]["uid"], obj["metadata"]["resourceVersion"]): obj for obj in objects}
        self._lines = {
            version: self._lines.get(version) or _rendered(SERIES[obj["kind"]](obj))
            for version, obj in versions.items()
        }
        return [line for lines in self._lines.values() for line in lines]

    def _node_lines(self, objects):
        self._count_cpu_time()
        usage = self._busy_seconds, self._idle_seconds, self.memory_usage, self.instance_by_address
        series = []
        for node in (obj for obj in objects if obj["kind"] == "Node"):
            series += metrics.machine_series(node, *usage)
            if self.node_labels:
                series += metrics.node_label_series(node, self.node_labels)
        return _rendered(series)

    def _count_cpu_time(self):
        elapsed = time.monotonic() - self._counted_at
        self._counted_at += elapsed
        self._busy_seconds += elapsed * self.cpu_usage
        self._idle_seconds += elapsed * (1 - self.cpu_usage)


def _rendered(series):
    return [(name, metrics.line(name, labels, value)) for name, labels, value in series]
