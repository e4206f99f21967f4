"""What is left in each cluster that is being drained, and why it has not gone."""

from smartprop.cluster.snapshot import Snapshot
from smartprop.offline.naming import Named
from smartprop.planner.constrain.decision import Decision
from smartprop.planner.observe.cycle import Settings
from smartprop.planner.observe.workloads import WorkloadInfo
from smartprop.planner.plan import plan
from smartprop.scheduling.scoring.table import Table

_UNSELECTED = "no smart policy selects it"
_OUTAGE = "cluster.karmada.io/"


class Leftover(Named):
    pods: int
    # False if nothing will move it as things are.
    leaving: bool
    cause: str


def drains(snapshot: Snapshot, max_data_age: float) -> dict[str, list[Leftover]]:
    """For each cluster that a user has tainted NoExecute. Those that cannot leave come first."""
    drained = [
        name
        for name, cluster in snapshot.clusters.items()
        if any(each.effect == "NoExecute" and not each.key.startswith(_OUTAGE) for each in cluster.taints)
    ]
    if not drained:
        return {}
    result = plan(snapshot, Table.empty(), Settings(max_data_age))
    decisions = {each.ref: each for each in result.decisions}
    # A kind that no policy selects is not read, so only its binding shows it.
    infos = {info.ref: info for info in result.cycle.infos}
    left = {
        name: [
            *(_leftover(each, name, decisions.get(each.ref)) for each in infos.values() if _pods(each, name)),
            *(
                Leftover(**ref._asdict(), pods=binding.split[name], leaving=False, cause=_UNSELECTED)
                for ref, binding in sorted(snapshot.bindings.items())
                if ref not in infos and binding.split.get(name)
            ),
        ]
        for name in drained
    }
    return {name: sorted(items, key=lambda item: item.leaving) for name, items in left.items()}


def _pods(info: WorkloadInfo, cluster: str) -> int:
    return max(
        info.bound(cluster) + info.terminating(cluster),
        info.counts.get(cluster, 0),
        info.report(cluster).ready,
    )


def _leftover(info: WorkloadInfo, cluster: str, decision: Decision | None) -> Leftover:
    cause = _why_it_stays(decision, cluster) if decision else _UNSELECTED
    return Leftover(**info.ref._asdict(), pods=_pods(info, cluster), leaving=not cause, cause=cause)


def _why_it_stays(decision: Decision, cluster: str) -> str:
    permission, attempt = decision.permission, decision.attempt
    if decision.workload.runs_to_completion:
        return "it would run again if it moved. Let it finish"
    if permission.advisory:
        return "its policy only recommends"
    if permission.frozen:
        said = (each.finding.message for each in permission.objections if each.finding)
        return next(said, "its policy is suspended").rstrip(".")
    if cluster not in decision.banned and decision.split[cluster]:
        return "its policy tolerates the taint, or the taint came with an outage"
    return attempt.obstacle if attempt else ""
