"""ResourceQuotas and LimitRanges from kube-state-metrics' series."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from smartprop.api.quantity import Amounts, from_metric
from smartprop.cluster.members import PodGroup
from smartprop.sources.member.assembly import by_namespace
from smartprop.workloads.pod.admission import Bounds, LimitRange
from smartprop.workloads.pod.quotas import Quota, by_quota_key, quota_key
from smartprop.workloads.workload import Ref

Series = list[tuple[dict[str, str], float]]
_CONSTRAINTS = "min", "max", "default", "defaultRequest", "maxLimitRequestRatio"


def quotas_from(series: Series, pods: Mapping[Ref, list[PodGroup]]) -> dict[str, list[Quota]]:
    sides: dict[tuple[str, str], dict[str, list[tuple[str, float]]]] = defaultdict(lambda: defaultdict(list))
    for labels, value in series:
        name = labels["resource"]
        amount = from_metric(quota_key(name).partition(".")[2], value)
        sides[labels["namespace"], labels["resourcequota"]][labels["type"]].append((name, amount))
    running = _running(pods) if sides else {}
    quotas = (
        Quota(*key, by_quota_key(side["hard"]), by_quota_key(side["used"]), scopes_known=False)
        for key, side in sides.items()
    )
    return by_namespace(_unless_scoped(quota, running.get(quota.namespace, {})) for quota in quotas)


def _running(pods: Mapping[Ref, list[PodGroup]]) -> Mapping[str, Mapping[str, int]]:
    """By namespace, the least that a quota without scopes must have counted."""
    running: dict[str, Counter[str]] = defaultdict(Counter)
    for ref, groups in pods.items():
        for group in filter(lambda group: group.bound, groups):
            running[ref.namespace].update(dict.fromkeys(("pods", "count/pods"), group.bound.total()))
            running[ref.namespace].update(f"requests.{name}" for name, amount in group.size.items() if amount)
    return running


def _unless_scoped(quota: Quota, running: Mapping[str, int]) -> Quota:
    """Scopes are not exported. A quota that overlooks running pods has some, and may overlook ours too.

    A limit of zero usually bans one kind of pod. To obey it would be never to find out whether ours is meant.
    """
    overlooks = any(used < running.get(key, 0) for key, used in quota.used.items())
    return quota._replace(hard={key: hard for key, hard in quota.hard.items() if hard and not overlooks})


def limit_ranges_from(series: Series) -> dict[str, list[LimitRange]]:
    found: dict[tuple[str, str], dict[str, dict[str, Amounts]]] = defaultdict(dict)
    for labels, value in series:
        name, constraint = labels["resource"], labels["constraint"]
        by_type = found[labels["namespace"], labels["limitrange"]]
        amounts = by_type.setdefault(labels["type"], defaultdict(dict))[constraint]
        amounts[name] = value if constraint == _CONSTRAINTS[-1] else from_metric(name, value)
    return by_namespace(
        LimitRange(
            *key,
            tuple(
                Bounds(kind, *(parts[name] for name in _CONSTRAINTS))
                for kind, parts in sorted(by_type.items())
            ),
        )
        for key, by_type in found.items()
    )
