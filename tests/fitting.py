"""The planner's view of plain Kubernetes objects, with no policy or control plane around it."""

from smartprop.planner.observe.requirements import demand_of, layout_of
from smartprop.planner.observe.workloads import Presence, pods_by_workload
from smartprop.scheduling.mask import room
from smartprop.sources.member.objects import MEMBER_KINDS, member_of
from smartprop.workloads.workload import Workload

PARSE = {kind.name: kind.parse for kind in MEMBER_KINDS}


def member(objects):
    return member_of(filter(None, (PARSE[item["kind"]](item) for item in objects)), 0, "memberApi")


def workload(pod, kind="Deployment"):
    """One whose template is this pod."""
    raw = {"kind": kind, "metadata": pod["metadata"], "spec": {"template": pod}}
    return Workload.model_validate(raw, by_name=False)


class Fleet:
    def __init__(self, members, *pods):
        running = pods_by_workload(members)
        self.presences = [
            Presence(item, None, None, running.get(item.ref, {}), []) for item in map(workload, pods)
        ]
        self.layout = layout_of(members, self.presences)
        self.nodes = self.layout.nodes
        self.demands = [demand_of(presence, self.layout) for presence in self.presences]

    def room(self, index=0):
        return room(self.nodes, self.demands[index]).tolist()
