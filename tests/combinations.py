"""Generates one small cluster and one pod for it, drawing each rule at random."""

import random
from dataclasses import dataclass

HOST, ZONE, RACK, POOL = "kubernetes.io/hostname", "topology.kubernetes.io/zone", "rack", "pool"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
APPS = "web", "db", "cache"


@dataclass
class Combination:
    namespaces: list
    nodes: list
    residents: list
    # Quotas, LimitRanges and RuntimeClasses, which are created after the residents.
    policies: list
    pod: dict

    @property
    def objects(self):
        return self.namespaces + self.nodes + self.residents + self.policies


def combination(seed):
    return Draw(seed).combination()


def named(kind, name, namespace=None, labels=None, **body):
    metadata = {"name": name, "labels": labels or {}} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": "v1", "kind": kind, "metadata": metadata, **body}


class Draw(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.home, self.away = f"home-{seed}", f"away-{seed}"
        # Every third pod has more rules about other pods, so that they meet each other often.
        self.emphasis = 1 if seed % 3 else 2

    def chance(self, share):
        return self.random() < share

    def some(self, shares):
        """Each entry with its own chance. A callable is drawn only if its entry is."""
        kept = {key: value for key, (share, value) in shares.items() if self.chance(share)}
        return {key: value() if callable(value) else value for key, value in kept.items()}

    def one_or_two(self, draw):
        return [draw() for _ in range(1 + self.chance(0.25))]

    def combination(self):
        self.names = [f"{self.home}-n{number}" for number in range(self.randint(2, 7))]
        teams = {self.home: "red", self.away: self.choice(["red", "blue"])}
        namespaces = [named("Namespace", name, labels={"team": team}) for name, team in teams.items()]
        nodes = [self.node(name) for name in self.names]
        residents = [self.resident(number) for number in range(self.randint(0, 6))]
        pod = named("Pod", "replica", self.home, {"app": "web", "rev": "2"}, spec=self.spec())
        policies = list(self.some({1: (0.2, self.quota), 2: (0.15, self.limit_range)}).values())
        if self.chance(0.08):
            policies.append(self.runtime_class())
            pod["spec"]["runtimeClassName"] = self.home
        return Combination(namespaces, nodes, residents, policies, pod)

    def node(self, name):
        zone, ready, cordoned = self.choice("abc"), not self.chance(0.04), self.chance(0.08)
        labels = {HOST: name} | self.some(
            {
                ZONE: (0.95, zone),
                RACK: (0.9, zone + self.choice("12")),
                POOL: (0.95, self.choice(["spot", "fixed"])),
                "disk": (0.8, self.choice(["ssd", "ssd", "hdd"])),
                "generation": (0.85, self.choice(["1", "3", "5", "10", "new"])),
            }
        )
        taints = [self.taint()] * self.chance(0.2)
        for state, holds in (("unschedulable", cordoned), ("not-ready", not ready)):
            taints += [{"key": f"node.kubernetes.io/{state}", "effect": "NoSchedule"}] * holds
        capacity = {
            "cpu": self.choice(["1900m", "3", "4", "6"]),
            "memory": self.choice(["3Gi", "4G", "8Gi"]),
            "pods": self.choice(["3", "5", "6"]),
            "ephemeral-storage": self.choice(["10Gi", "30Gi"]),
        } | self.some({"example.com/gpu": (0.6, self.choice("124")), "hugepages-2Mi": (0.6, "512Mi")})
        status = {
            "allocatable": capacity,
            "capacity": capacity,
            "conditions": [{"type": "Ready", "status": str(ready)}],
        }
        return named(
            "Node", name, labels=labels, spec={"unschedulable": cordoned, "taints": taints}, status=status
        )

    def taint(self):
        effect = self.choice(["NoSchedule", "NoSchedule", "NoExecute", "PreferNoSchedule"])
        return {"key": "dedicated", "value": self.choice("xy"), "effect": effect}

    def resident(self, number):
        spec = {
            "nodeName": self.choice(self.names),
            "containers": [self.container("app", ports=0.25, small=True)],
        }
        if self.chance(0.12):
            spec["affinity"] = {"podAntiAffinity": {REQUIRED: [self.term()]}}
        labels = {"app": self.choice(APPS), "rev": self.choice("12")}
        pod = named(
            "Pod", f"resident-{number}", self.choice([self.home] * 3 + [self.away]), labels, spec=spec
        )
        pod["metadata"] |= self.some({"deletionTimestamp": (0.1, "2030-01-01T00:00:00Z")})
        return pod

    def spec(self):
        spec = {"containers": [self.container("app", ports=0.15)]} | self.some(
            {
                "initContainers": (0.25, self.init_containers),
                "nodeSelector": (0.12, self.choice([{"disk": "ssd"}, {POOL: "spot"}])),
                "tolerations": (0.35, lambda: self.one_or_two(self.toleration)),
                "topologySpreadConstraints": (0.4 * self.emphasis, self.spreads),
                "activeDeadlineSeconds": (0.1, 3600),
                "hostNetwork": (0.05, True),
            }
        )
        if spec.get("hostNetwork"):
            spec["containers"][0]["ports"] = [{"containerPort": self.choice([80, 443])}]
        elif self.chance(0.06):
            spec["resources"] = {"requests": {"cpu": "2", "memory": "1500Mi"}}
            spec.pop("initContainers", None)
        spec["affinity"] = self.some(
            {
                "nodeAffinity": (
                    0.25,
                    lambda: {REQUIRED: {"nodeSelectorTerms": self.one_or_two(self.node_term)}},
                ),
                "podAffinity": (0.15 * self.emphasis, lambda: {REQUIRED: self.one_or_two(self.term)}),
                "podAntiAffinity": (0.25 * self.emphasis, lambda: {REQUIRED: self.one_or_two(self.term)}),
            }
        )
        return spec

    def container(self, name, ports=0.0, small=False):
        cpu = self.choice(["100m", "250m"] if small else ["300m", "0.5", "700m", "1", "1500m"])
        amounts = self.some({"cpu": (0.9, cpu), "memory": (0.85, self.choice(["200Mi", "700M", "1Gi"]))})
        sides = self.choice([["requests"], ["requests"], ["limits"], ["requests", "limits"]])
        resources = {side: dict(amounts) for side in sides}
        if amounts and not small:
            whole = {
                "example.com/gpu": (0.08, "1"),
                "hugepages-2Mi": (0.04, "200Mi"),
                "ephemeral-storage": (0.08, "8Gi"),
            }
            resources.setdefault("limits", {}).update(self.some(whole))
        return {"name": name, "image": "app", "resources": resources} | self.some(
            {"ports": (ports, self.ports)}
        )

    def init_containers(self):
        return [
            self.container(f"init{number}", ports=0.1, small=self.chance(0.6))
            | self.some({"restartPolicy": (0.5, "Always")})
            for number in range(self.randint(1, 3))
        ]

    def ports(self):
        port = {"containerPort": 8080, "hostPort": self.choice([80, 80, 443])}
        return [
            port
            | self.some({"protocol": (0.2, "UDP"), "hostIP": (0.4, self.choice(["10.0.0.1", "10.0.0.2"]))})
        ]

    def toleration(self):
        exact = {"key": "dedicated", "value": self.choice("xy")} | self.some({"effect": (0.5, "NoSchedule")})
        cordon = {"key": "node.kubernetes.io/unschedulable", "operator": "Exists"}
        return self.choice(
            [exact, exact, {"key": "dedicated", "operator": "Exists"}, cordon, {"operator": "Exists"}]
        )

    def node_term(self):
        if self.chance(0.12):
            name = {
                "key": "metadata.name",
                "operator": self.choice(["In", "NotIn"]),
                "values": [self.choice(self.names)],
            }
            return {"matchFields": [name]}
        return {"matchExpressions": self.one_or_two(self.node_requirement)}

    def node_requirement(self):
        operator = self.choice(["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"])
        if operator in ("Gt", "Lt"):
            return {"key": "generation", "operator": operator, "values": [self.choice("235")]}
        if operator in ("In", "NotIn"):
            return {"key": ZONE, "operator": operator, "values": self.sample("abc", self.randint(1, 2))}
        return {"key": self.choice(["disk", RACK]), "operator": operator}

    def selector(self, app):
        rules = [
            {"key": "app", "operator": "In", "values": self.sample(APPS, 2)},
            {"key": "app", "operator": "NotIn", "values": [self.choice(APPS)]},
            {"key": "app", "operator": self.choice(["Exists", "DoesNotExist"])},
        ]
        usual = [{"matchLabels": {"app": app}}] * 12
        return self.choice([*usual, *({"matchExpressions": [rule]} for rule in rules), {}])

    def term(self):
        term = {"topologyKey": self.choice([HOST, HOST, ZONE, ZONE, RACK, POOL])}
        teams = self.choice([{}, {"matchLabels": {"team": self.choice(["red", "blue"])}}])
        return term | self.some(
            {
                "labelSelector": (1, self.selector(self.choice(["web"] * self.emphasis**2 + [*APPS]))),
                "namespaces": (0.12, self.choice([[self.away], [self.home, self.away]])),
                "namespaceSelector": (0.15, teams),
                self.choice(["matchLabelKeys", "mismatchLabelKeys"]): (0.15, ["rev"]),
            }
        )

    def spreads(self):
        keys = self.sample([HOST, ZONE, RACK, POOL], self.choice([1, 1, self.emphasis, 2]))
        return [self.spread(key) for key in keys]

    def spread(self, key):
        policy = {
            name: (0.3, self.choice(["Honor", "Ignore"]))
            for name in ("nodeAffinityPolicy", "nodeTaintsPolicy")
        }
        rule = {
            "topologyKey": key,
            "maxSkew": self.choice([1, 1, 2, 3]),
            "whenUnsatisfiable": "DoNotSchedule",
        }
        rule["labelSelector"] = self.selector(self.choice(["web"] * 6 + ["db"]))
        if self.chance(0.08):
            return rule | {"whenUnsatisfiable": "ScheduleAnyway"}
        return rule | self.some(
            policy | {"minDomains": (0.2, self.randint(2, 4)), "matchLabelKeys": (0.2, ["rev"])}
        )

    def quota(self):
        pods = {self.choice(["pods", "count/pods"]): str(self.randint(2, 9))}
        hard = self.some(
            {
                self.choice(["cpu", "requests.cpu"]): (0.5, self.choice(["2", "3500m", "6"])),
                "requests.memory": (0.3, "4Gi"),
                "limits.cpu": (0.2, "5"),
                "limits.memory": (0.15, "5G"),
            }
        )
        spec = {"hard": hard | pods if self.chance(0.4) or not hard else hard}
        if self.chance(0.7):
            spec["hard"] |= self.some(
                {"requests.example.com/gpu": (0.3, "2"), "requests.ephemeral-storage": (0.2, "20Gi")}
            )
        else:
            scope = self.choice(
                ["Terminating", "NotTerminating", "BestEffort", "NotBestEffort", "CrossNamespacePodAffinity"]
            )
            priority = {
                "scopeName": "PriorityClass",
                "operator": self.choice(["In", "NotIn"]),
                "values": ["high"],
            }
            spec = {"hard": {"pods": "3"}} if scope == "BestEffort" else spec
            spec |= self.choice(
                [{"scopes": [scope]}] * 2 + [{"scopeSelector": {"matchExpressions": [priority]}}]
            )
        return named("ResourceQuota", "quota", self.home, spec=spec)

    def limit_range(self):
        container = self.some(
            {
                "defaultRequest": (0.5, {"cpu": "400m", "memory": "600Mi"}),
                "default": (0.5, self.choice([{"cpu": "1", "memory": "1Gi"}, {"ephemeral-storage": "6Gi"}])),
                "min": (0.25, {"cpu": self.choice(["100m", "400m"])}),
                "max": (0.3, {"cpu": self.choice(["1", "2"])}),
                "maxLimitRequestRatio": (0.1, {"cpu": "2"}),
            }
        )
        whole = [{"type": "Pod", self.choice(["max", "min"]): {"cpu": "1200m"}}] * self.chance(0.2)
        return named(
            "LimitRange", "limits", self.home, spec={"limits": [{"type": "Container", **container}, *whole]}
        )

    def runtime_class(self):
        scheduling = self.some(
            {
                "nodeSelector": (0.4, {"disk": "ssd"}),
                "tolerations": (0.4, [{"key": "dedicated", "operator": "Exists"}]),
            }
        )
        overhead = {"podFixed": {"cpu": "250m", "memory": "120Mi"}}
        body = {"handler": "sandbox", "overhead": overhead, "scheduling": scheduling}
        return named("RuntimeClass", self.home, **body) | {"apiVersion": "node.k8s.io/v1"}
