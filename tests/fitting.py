"""The planner's view of plain Kubernetes objects, with no policy or control plane around it."""

from smartprop.planner.indexer import Indexer
from smartprop.planner.observe.catalog import Catalog
from smartprop.planner.observe.descendants import FleetPods
from smartprop.planner.observe.requirements import layout_of, requirements_of
from smartprop.planner.observe.workloads import WorkloadInfo
from smartprop.scheduling.mask import capacity
from smartprop.sources.member.assembly import member_of
from smartprop.sources.member.objects import DEVICE_KINDS, MEMBER_KINDS
from smartprop.workloads.registry import BY_KIND

PARSE = {kind.name: kind.parse for kind in (*MEMBER_KINDS, *DEVICE_KINDS)}


def member(objects):
    return member_of(filter(None, (PARSE[item["kind"]](item) for item in objects)), 0, "memberApi")


def workload(pod, kind="Deployment"):
    """One whose template is this pod."""
    raw = {"kind": kind, "metadata": pod["metadata"], "spec": {"template": pod}}
    return BY_KIND[raw["kind"]].model_validate(raw, by_name=False)


class Fleet:
    def __init__(self, members, *pods):
        running = FleetPods().following(members, Catalog())
        self.infos = [
            WorkloadInfo(item, None, None, running.of(item.ref), []) for item in map(workload, pods)
        ]
        self.layout = layout_of(members, Indexer(dict(enumerate(self.infos))))
        self.nodes = self.layout.nodes
        self.requirements = [requirements_of(info, self.layout) for info in self.infos]

    def capacity(self, index=0):
        return capacity(self.nodes, self.requirements[index]).tolist()
