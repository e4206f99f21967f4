"""The fewest ready pods that each workload ever had, from every event of every member's watch."""

import threading
from collections import Counter

from .testbed import Pod


class Lows:
    def __init__(self, bed, namespace):
        self._mirrors, self._namespace = [member.pod_mirror for member in bed.members.values()], namespace
        self._lock, self.fewest = threading.Lock(), {}
        # In the whole namespace, those that are starting or ending included.
        self.most_pods = 0

    def __enter__(self):
        self.fewest = dict(self.ready())
        for mirror in self._mirrors:
            mirror.listeners.append(self._look)
        return self

    def __exit__(self, *_):
        for mirror in self._mirrors:
            mirror.listeners.remove(self._look)

    def pods(self):
        pods = (*mirror.all() for mirror in self._mirrors)
        return [Pod.of(pod) for pod in pods if pod["metadata"]["namespace"] == self._namespace]

    def ready(self):
        return Counter(pod.workload for pod in self.pods() if pod.ready)

    def _look(self):
        with self._lock:
            ready, self.most_pods = self.ready(), max(self.most_pods, len(self.pods()))
            self.fewest = {name: min(count, ready[name]) for name, count in self.fewest.items()}
