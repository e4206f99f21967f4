"""A World whose nodes have labels, which its source may hide, and whose pods select them."""

from dataclasses import dataclass, field, replace

from tests.world.resources import App
from tests.world.world import World


@dataclass
class SelectingApp(App):
    pod_fields: dict = field(default_factory=dict)

    def manifest(self):
        manifest = super().manifest()
        manifest["spec"]["template"]["spec"] |= self.pod_fields
        return manifest


class LabelledWorld(World):
    def __init__(self, labels, hidden=True, **clusters):
        """`labels` gives, by cluster, the labels of all its nodes."""
        super().__init__(**clusters)
        self.node_labels, self.hidden = labels, hidden

    def select(self, name, replicas, selector, pod_fields=None, **more):
        self.deploy(name, replicas, **more)
        fields = {"nodeSelector": selector} | (pod_fields or {})
        self.apps[name] = SelectingApp(**vars(self.apps[name]), pod_fields=fields)
        for cluster, member in self.members.items():
            if not selector.items() <= self.node_labels.get(cluster, {}).items():
                member.rejects.add(name)

    def remove(self, name):
        del self.apps[name], self.policies[name]

    def _snapshot(self):
        snapshot = super()._snapshot()
        snapshot.members = {name: self._shown(name, member) for name, member in snapshot.members.items()}
        return snapshot

    def _shown(self, cluster, member):
        if self.hidden:
            return replace(member, exported_labels=frozenset())
        labels = self.node_labels.get(cluster, {})
        return replace(member, nodes=[replace(node, labels=labels) for node in member.nodes])
