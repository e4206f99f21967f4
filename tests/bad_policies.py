"""Specs that the API server and the file reader must both refuse: the change, the field, the reason."""

WEB = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
_BARE_IN = {"matchExpressions": [{"key": "tier", "operator": "In"}]}


def _spread(**constraint):
    return {"placement": {"spreadConstraints": [constraint]}}


def _scheduling(**fields):
    return {"placement": {"replicaScheduling": fields}}


BAD_SPECS = [
    ({"resourceSelectors": []}, "spec.resourceSelectors", "at least 1"),
    (
        {"resourceSelectors": [WEB | {"apiVersion": "v1"}]},
        "spec.resourceSelectors[0]",
        "needs apiVersion apps/v1",
    ),
    ({"resourceSelectors": [WEB | {"kind": "Job"}]}, "spec.resourceSelectors[0]", "a Job batch/v1"),
    ({"resourceSelectors": [WEB | {"labelSelector": _BARE_IN}]}, "matchExpressions[0]", "need values"),
    ({"resourceSelectors": [WEB | {"kind": "deployment"}]}, "resourceSelectors[0].kind", "^[A-Z]"),
    (_scheduling(replicaSchedulingType="Duplicated"), "replicaSchedulingType", "how many pods"),
    (_scheduling(weightPreference={"staticWeightList": []}), "staticWeightList", "smartprop chooses"),
    (_spread(minGroups=3, maxGroups=2), "spreadConstraints[0]", "minGroups and maxGroups"),
    (
        _spread(spreadByField="zone", spreadByLabel="a"),
        "spreadConstraints[0]",
        "spreadByField and spreadByLabel",
    ),
    ({"placement": {"clusterAffinities": [{}]}}, "clusterAffinities[0].affinityName", "equired"),
    (
        {"placement": {"clusterAffinity": {}, "clusterAffinities": [{"affinityName": "main"}]}},
        "spec.placement",
        "clusterAffinity and clusterAffinities",
    ),
    (
        {"placement": {"minReplicasPerCluster": 3, "maxReplicasPerCluster": 2}},
        "spec.placement",
        "minReplicasPerCluster and maxReplicasPerCluster",
    ),
    (
        {
            "placement": {
                "workloadAffinity": {
                    term: {"groupByLabelKey": "app"} for term in ("affinity", "antiAffinity")
                }
            }
        },
        "spec.placement.workloadAffinity",
        "the same groupByLabelKey",
    ),
    ({"placement": {"clusterTolerations": [{"value": "x"}]}}, "clusterTolerations[0]", "operator Exists"),
    ({"placement": {"maxReplicasPerCluster": 0}}, "maxReplicasPerCluster", "greater than or equal to 1"),
    ({"objective": "Fast"}, "spec.objective", "Balance"),
    ({"moves": {"maxUnavailable": "120%"}}, "spec.moves.maxUnavailable", "0% to 100%"),
    ({"moves": {"maxUnavailable": -1}}, "spec.moves.maxUnavailable", "must be a count"),
    ({"preserveResourcesOnDeletion": True}, "spec.preserveResourcesOnDeletion", "unmanaged pods"),
    ({"failover": {"cluster": {"purgeMode": "Directly"}}}, "spec.failover.cluster.purgeMode", "maxSurge"),
    ({"failover": {"application": {"statePreservation": {}}}}, "statePreservation", "carry state"),
    ({"failover": {"application": {"gracePeriodSeconds": 5}}}, "gracePeriodSeconds", "readyTimeoutSeconds"),
    (
        {"suspension": {"dispatching": True, "dispatchingOnClusters": {"clusterNames": ["a"]}}},
        "spec.suspension",
        "not both",
    ),
]


def policy_with(change):
    return {
        "apiVersion": "smartprop.io/v1alpha1",
        "kind": "SmartPropagationPolicy",
        "metadata": {"name": "web"},
        "spec": {"resourceSelectors": [WEB]} | change,
    }
