"""Events on a policy, only for what has changed."""

import logging
from datetime import UTC, datetime

from smartprop.api.policy import API_VERSION, PolicyRecord
from smartprop.api.status import Status
from smartprop.kube.api_server import ApiError
from smartprop.kube.control_plane import ControlPlane
from smartprop.kube.resources import Kind
from smartprop.planner.findings import Reason, show_split
from smartprop.planner.output.writes import Write

log = logging.getLogger(__name__)
_EVENT = Kind("events.k8s.io/v1", "Event", "events")
_PASSING = {Reason.WaitingForKarmada.name, Reason.WaitingForTurn.name}
_ROUTINE = {
    "Placed",
    "Recommended",
    "Suspended",
    "Healthy",
    "Settled",
    "Moving",
    "Rebalancing",
    "Queued",
    "WaitingForNodes",
}


class Events:
    def __init__(self, api: ControlPlane) -> None:
        self._api = api

    async def written(self, policy: PolicyRecord, write: Write) -> None:
        subject = f"{write.ref}" if policy.namespace else f"{write.key[0]}/{write.ref}"
        if write.failure:
            await self._post(policy, "Warning", "MoveUndone", f"{subject}: {write.failure}.")
        if write.split and write.split != write.was:
            note = f"{subject}: {show_split(write.split)}" + (
                f" (was {show_split(write.was)})" if write.was else ""
            )
            await self._post(policy, "Normal", "SplitWritten", note)

    async def changed(self, policy: PolicyRecord, status: Status) -> None:
        known = {"Healthy", "Settled", *(entry["reason"] for entry in policy.status.get("conditions", ()))}
        for condition in status.conditions or ():
            if condition.reason not in known | _PASSING:
                known.add(condition.reason)
                severity = "Normal" if condition.reason in _ROUTINE else "Warning"
                await self._post(policy, severity, condition.reason, condition.message)

    async def _post(self, policy: PolicyRecord, severity: str, reason: str, note: str) -> None:
        fields = {"namespace": policy.namespace, "policy": policy.name, "reason": reason}
        log.info("%s/%s %s: %s", policy.namespace or "cspp", policy.name, reason, note, extra=fields)
        regarding = {
            "apiVersion": API_VERSION,
            "kind": policy.kind,
            "namespace": policy.namespace,
            "name": policy.name,
        }
        event = {
            "metadata": {"generateName": f"{policy.name[:50].rstrip('.-')}-"},
            "regarding": regarding | {"uid": policy.uid},
            "eventTime": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
            "reportingController": "smartprop.io/operator",
            "reportingInstance": "smartprop",
            "action": "Plan",
            "type": severity,
            "reason": reason,
            "note": note.encode()[:1024].decode(errors="ignore"),
        }
        try:
            # Kubernetes keeps the events of cluster-scoped objects there.
            await self._api.request("POST", _EVENT.path(policy.namespace or "default"), event)
        except ApiError as error:
            log.warning("An event on %s/%s was not recorded: %s", *policy.key, error)
