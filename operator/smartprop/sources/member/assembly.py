"""The Member that a member's records add up to."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import chain, groupby
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from smartprop.api.quantity import Amounts, largest
from smartprop.cluster.members import Member, Node, PodGroup
from smartprop.sources.member.complaints import EventRecord, by_subject
from smartprop.sources.member.devices import Allocation, DeviceClass, Slice, add_devices
from smartprop.sources.member.objects import EVENT_KIND, Denial, NamespaceRecord, NodeRecord, Record
from smartprop.sources.member.pods import Likeness, PodRecord
from smartprop.workloads.complaints import Complaint, Symptom
from smartprop.workloads.pod.admission import LimitRange, RuntimeClass
from smartprop.workloads.pod.quotas import Quota
from smartprop.workloads.pod.traits import Traits
from smartprop.workloads.registry import BY_KIND
from smartprop.workloads.workload import Ref, Workload

type _Source = Literal["memberApi", "files"]
_CREATED: Callable[[PodRecord], float] = attrgetter("created")
_WORDS: Callable[[PodRecord], str] = attrgetter("words")
_SYMPTOMS: Callable[[PodRecord], tuple[Symptom, ...]] = attrgetter("symptoms")


class _Batch(NamedTuple):
    """Pods that are alike."""

    likeness: Likeness
    traits: Traits
    pods: list[PodRecord]
    nodes: list[str]


class _Family(NamedTuple):
    """The pods of one owner, or like pods that have none."""

    pods: list[PodRecord]
    occupants: tuple[tuple[Traits, list[str]], ...]
    groups: list[PodGroup]


class Assembly:
    """From one Member to the next, only the owners whose pods have changed are worked out again."""

    def __init__(self) -> None:
        self._families: dict[Ref | int, _Family] = {}
        # By node. Earlier Members share these amounts, so they are replaced and never changed.
        self._requested: dict[str, Amounts] = {}

    def member(self, records: Iterable[Record], observed_at: float, source: _Source) -> Member:
        """Records may come in any order."""
        of_type: dict[type, list[Any]] = defaultdict(list)
        for kind, some in groupby(records, type):
            of_type[kind] += some
        complaints = by_subject(of_type[EventRecord])
        self._follow(_with_events(of_type[PodRecord], complaints))
        nodes, denials = self._nodes(of_type[NodeRecord]), dict(of_type[Denial])
        event_problem = denials.pop(EVENT_KIND.name, "")
        # Without the claims, every device would look free.
        classes = [] if denials else of_type[DeviceClass]
        overstated = add_devices(nodes, classes, of_type[Slice], of_type[Allocation])
        return Member(
            observed_at,
            nodes,
            {ref: family.groups for ref, family in self._families.items() if isinstance(ref, Ref)},
            source=source,
            occupants=self._occupants(),
            quotas=by_namespace(of_type[Quota]),
            limit_ranges=by_namespace(of_type[LimitRange]),
            namespaces=dict(of_type[NamespaceRecord]),
            runtime_classes={item.name: item for item in of_type[RuntimeClass]},
            overstated_devices=overstated,
            device_problem=next(iter(denials.values()), ""),
            complaints=complaints,
            event_problem=event_problem,
        )

    def _follow(self, pods: list[PodRecord]) -> None:
        owned: dict[Ref | int, list[PodRecord]] = defaultdict(list)
        for pod in pods:
            owned[pod.likeness.owner or id(pod.likeness)].append(pod)
        earlier, families, come = dict(self._families), {}, []
        for owner, own in owned.items():
            if owner in earlier and earlier[owner].pods == own:
                families[owner] = earlier.pop(owner)
            else:
                families[owner] = _family(own)
                come += own
        gone = [*family.pods for family in earlier.values()]
        self._families, self._requested = families, _requests(self._requested, gone, come)

    def _nodes(self, records: list[NodeRecord]) -> list[Node]:
        return [
            Node(name, allocatable, self._requested.get(name, {}), {}, ready, cordoned, taints, labels)
            for name, allocatable, ready, cordoned, taints, labels in sorted(records, key=attrgetter("name"))
        ]

    def _occupants(self) -> dict[Traits, list[str]]:
        alike: dict[Traits, list[list[str]]] = defaultdict(list)
        for family in self._families.values():
            for traits, nodes in family.occupants:
                alike[traits].append(nodes)
        return {
            traits: parts[0] if len(parts) == 1 else [*part for part in parts]
            for traits, parts in alike.items()
        }


def member_of(records: Iterable[Record], observed_at: float, source: _Source) -> Member:
    return Assembly().member(records, observed_at, source)


def by_namespace(items: Iterable[Any]) -> dict[str, list[Any]]:
    grouped = defaultdict(list)
    for item in sorted(items, key=lambda item: item.name):
        grouped[item.namespace].append(item)
    return dict(grouped)


def _with_events(pods: list[PodRecord], complaints: dict[Ref, Complaint]) -> list[PodRecord]:
    """An event explains a pod only until its containers are created."""

    def explained(pod: PodRecord) -> PodRecord:
        event = complaints.get(Ref(pod.likeness.traits.namespace, "Pod", pod.starting))
        return (
            replace(pod, words=event.words) if event and event.last >= pod.created and not pod.words else pod
        )

    return [explained(pod) if pod.starting else pod for pod in pods] if complaints else pods


def _requests(
    earlier: dict[str, Amounts], gone: list[PodRecord], come: list[PodRecord]
) -> dict[str, Amounts]:
    changed: dict[str, Amounts] = {}
    for pods, sign in ((gone, -1), (come, 1)):
        for pod in pods:
            if node := pod.node or pod.nominated:
                if (total := changed.get(node)) is None:
                    total = changed[node] = dict(earlier.get(node, ()))
                for name, amount in pod.likeness.size.items():
                    total[name] = total.get(name, 0) + sign * amount
    requested = dict(earlier)
    for node, total in changed.items():
        requested[node] = {name: amount for name, amount in total.items() if amount}
        if not requested[node]:
            del requested[node]
    return requested


def _family(pods: list[PodRecord]) -> _Family:
    groups: dict[str, PodGroup] = {}
    batches = list(_batches(pods))
    for batch in batches if pods[0].likeness.owner else ():
        _count_in(groups.setdefault(batch.likeness.revision, PodGroup(batch.likeness.size)), batch)
    return _Family(pods, tuple((batch.traits, batch.nodes) for batch in batches), list(groups.values()))


def _batches(pods: list[PodRecord]) -> Iterable[_Batch]:
    alike: dict[int, list[PodRecord]] = defaultdict(list)
    for pod in pods:
        alike[id(pod.likeness)].append(pod)
    oldest_first = sorted(alike.values(), key=lambda same: (_newest(same), same[0].likeness.revision))
    for same in oldest_first:
        likeness = same[0].likeness
        traits, owner = likeness.traits, likeness.owner
        if owner and likeness.revision == oldest_first[-1][0].likeness.revision:
            for label in BY_KIND.get(owner.kind, Workload).newest_revision(owner.name).items():
                traits = traits.relabelled(*label)
        yield _Batch(likeness, traits, same, [pod.node for pod in same if pod.node])


def _newest(pods: list[PodRecord]) -> float:
    return max(map(_CREATED, pods))


def _count_in(group: PodGroup, batch: _Batch) -> None:
    likeness, traits, pods, nodes = batch
    if group.size != likeness.size:
        group.size = largest(group.size, likeness.size)
    group.traits = traits._replace(terminating=False) if traits.terminating else traits
    group.bill = likeness.bill
    group.newest_created, oldest = _newest(pods), min(map(_CREATED, pods))
    group.oldest_created = min(group.oldest_created or oldest, oldest)
    (group.terminating if traits.terminating else group.bound).update(nodes)
    group.unschedulable += sum(pod.unschedulable for pod in pods)
    if not traits.terminating:
        group.deletion_costs += tuple(
            (pod.node, pod.deletion_cost) for pod in pods if pod.deletion_cost and pod.node
        )
        group.unbound += len(pods) - len(nodes)
        # The greatest words stand for all, so that the order of the pods changes nothing.
        for pod in filter(_WORDS, pods):
            if pod.node:
                group.failure = max(group.failure, pod.words)
            else:
                group.scheduler_words = max(group.scheduler_words, pod.words)
        if symptoms := [*chain.from_iterable(map(_SYMPTOMS, pods))]:
            group.symptoms = _merged([*group.symptoms, *symptoms])


def _merged(symptoms: list[Symptom]) -> tuple[Symptom, ...]:
    """One for each wording, which holds while it does for any pod."""
    merged: dict[str, Symptom] = {}
    for each in sorted(symptoms):
        first = merged.get(each.words, each)
        merged[each.words] = first._replace(until=max(first.until, each.until))
    return tuple(merged.values())
