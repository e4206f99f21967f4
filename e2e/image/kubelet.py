"""A kubelet for the host cluster that really runs its pods, so that their probes pace a rollout."""

import signal

from e2e.image.container import Container
from e2e.testbed.kubelet import Kubelet


class _Running:
    """What the pretend kubelet asks of a pod's life."""

    ready_at, gone_at = 0, None

    def __init__(self, container):
        self.container, self.is_stopping = container, False

    def state(self):
        return "Running", self.container.passes("readinessProbe")

    def has_timer(self):
        return True


class RunningKubelet(Kubelet):
    """It restarts no container, so that a crash cannot go unseen."""

    def __init__(self, bed, host, images):
        super().__init__(host.pod_mirror)
        self._bed, self._host, self._images, self.containers = bed, host, images, {}

    def __enter__(self):
        self._host.kubelet.loop.stop()
        self.loop.start()
        return self

    def __exit__(self, *_):
        self.loop.stop()
        for container in self.containers.values():
            container.kill()

    @property
    def running(self):
        return [each for each in self.containers.values() if each.process.running]

    def _admit(self, pod):
        """A missing Secret raises, and the pod is tried again."""
        name = pod["metadata"]["name"]
        if name not in self.containers:
            self.containers[name] = Container(self._bed, self._host, pod, self._images)
        return _Running(self.containers[name])

    def _terminate(self, pod, life):
        """There is no SIGKILL after the grace period either."""
        if not life.is_stopping:
            life.is_stopping = True
            life.container.signal(signal.SIGTERM)
        return life.container.process.running or super()._terminate(pod, life)
