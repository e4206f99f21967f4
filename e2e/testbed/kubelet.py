"""A pretend kubelet for all the nodes of a member. It runs nothing and only reports."""

import time
from dataclasses import dataclass

from .client import ApiError, address
from .mirror import Loop
from .objects import is_true, now

# Pod annotations.
START_SECONDS = "testbed.smartprop.io/start-seconds"
STOP_SECONDS = "testbed.smartprop.io/stop-seconds"
RUN_SECONDS = "testbed.smartprop.io/run-seconds"
CRASH = "testbed.smartprop.io/crash"

NEVER = float("inf")


@dataclass
class _Life:
    ready_at: float
    done_at: float
    gone_at: float | None = None

    def state(self):
        if time.monotonic() >= self.done_at:
            return "Succeeded", False
        return "Running", time.monotonic() >= self.ready_at

    def has_timer(self):
        return any(time.monotonic() < moment < NEVER for moment in (self.ready_at, self.done_at))


class Kubelet:
    """`start_seconds` and `crashing` apply to pods bound after they are set."""

    def __init__(self, pods):
        self._pods = pods
        self._lives = {}
        self.loop = Loop("kubelet", self._step)
        pods.listeners.append(self.loop.wake)
        self.reset()

    def reset(self):
        self.start_seconds = 0
        self.crashing = False

    def recover(self):
        """Pods that are crashing or starting become ready."""
        self.reset()
        for life in self._lives.values():
            life.ready_at = min(life.ready_at, time.monotonic())
        self.loop.wake()

    def _step(self):
        bound = {pod["metadata"]["uid"]: pod for pod in self._pods.all() if pod["spec"].get("nodeName")}
        self._lives = {uid: self._lives.get(uid) or self._admit(pod) for uid, pod in bound.items()}
        again = False
        for uid, pod in bound.items():
            try:
                again |= self._tend(pod, self._lives[uid])
            except ApiError:
                again = True
        return again

    def _admit(self, pod):
        notes = pod["metadata"].get("annotations", {})
        crashes = self.crashing or notes.get(CRASH) == "true"
        delay = NEVER if crashes else float(notes.get(START_SECONDS, self.start_seconds))
        ready_at = time.monotonic() + delay
        return _Life(ready_at, done_at=ready_at + float(notes.get(RUN_SECONDS, NEVER)))

    def _tend(self, pod, life):
        """True while the pod waits for a timer."""
        if "deletionTimestamp" in pod["metadata"]:
            return self._terminate(pod, life)
        waiting = life.has_timer()
        phase, ready = life.state()
        current = pod["status"]["phase"], is_true(pod, "Ready")
        if current[0] in ("Pending", "Running") and current != (phase, ready):
            status = _status(pod, phase, ready, crashing=life.ready_at == NEVER)
            patch = {"metadata": {"resourceVersion": pod["metadata"]["resourceVersion"]}, "status": status}
            self._pods.record(self._pods.api.patch(*address(pod), patch, subresource="status"))
        return waiting

    def _terminate(self, pod, life):
        metadata = pod["metadata"]
        if life.gone_at is None:
            life.gone_at = time.monotonic() + float(metadata.get("annotations", {}).get(STOP_SECONDS, 0))
        if time.monotonic() < life.gone_at:
            return True
        if metadata.get("deletionGracePeriodSeconds"):
            self._pods.api.delete(*address(pod), gracePeriodSeconds=0, preconditions={"uid": metadata["uid"]})
        return False


def _status(pod, phase, ready, crashing):
    holds = {"PodScheduled": True, "Initialized": True, "ContainersReady": ready, "Ready": ready}
    if phase == "Succeeded":
        state = {"terminated": {"exitCode": 0, "reason": "Completed", "finishedAt": now()}}
    else:
        state = {"waiting": {"reason": "CrashLoopBackOff"}} if crashing else {"running": {"startedAt": now()}}
    common = {"imageID": "", "ready": ready, "restartCount": int(crashing), "state": state}
    containers = [{"name": c["name"], "image": c["image"], **common} for c in pod["spec"]["containers"]]
    return {
        "phase": phase,
        "startTime": pod["status"].get("startTime", now()),
        "conditions": [{"type": k, "status": str(v), "lastTransitionTime": now()} for k, v in holds.items()],
        "containerStatuses": containers,
    }
