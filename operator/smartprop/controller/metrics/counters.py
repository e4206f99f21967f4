"""What the operator counts as it works. Labels name clusters and fixed words."""

from prometheus_client import Counter, Histogram

PLAN_SECONDS = Histogram(
    "smartprop_plan_duration_seconds",
    "Time to decide for every policy once.",
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60),
)
MOVED = Counter("smartprop_moved_replicas", "Replicas that a write took from one cluster for another.")
WRITES = Counter("smartprop_writes", "Writes that Karmada accepted.", ["object"])
ERRORS = Counter("smartprop_errors", "Failures, by the part that failed.", ["part"])
PREDICTIONS = Counter(
    "smartprop_node_predictions",
    "Bound replicas, by whether their node was foreseen.",
    ["cluster", "outcome"],
)

# A series that starts at zero shows its first increase.
for _object in ("policy", "status"):
    WRITES.labels(_object)
for _part in ("karmada", "lease", "member_api", "planning", "prometheus", "training", "write"):
    ERRORS.labels(_part)
