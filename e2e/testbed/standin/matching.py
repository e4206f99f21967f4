"""Karmada's selectors, affinities and tolerations."""

NO_MATCH, BY_KIND, BY_LABEL, BY_NAME = range(4)


def specificity(policy, obj):
    """How closely the best of the policy's selectors names the object."""
    if policy["metadata"].get("namespace") not in (None, obj["metadata"].get("namespace")):
        return NO_MATCH
    selectors = policy["spec"].get("resourceSelectors")
    return max(_selects(selector, obj) for selector in selectors) if selectors else BY_KIND


def _selects(selector, obj):
    metadata = obj["metadata"]
    if (selector["apiVersion"], selector["kind"]) != (obj["apiVersion"], obj["kind"]):
        return NO_MATCH
    if selector.get("namespace") not in (None, "", metadata.get("namespace")):
        return NO_MATCH
    if selector.get("name"):
        return BY_NAME if selector["name"] == metadata["name"] else NO_MATCH
    if "labelSelector" not in selector:
        return BY_KIND
    return BY_LABEL if _labels_match(selector["labelSelector"], metadata.get("labels", {})) else NO_MATCH


def cluster_matches(affinity, cluster):
    name, spec = cluster["metadata"]["name"], cluster["spec"]
    fields = {key: [spec[key]] for key in ("provider", "region") if spec.get(key)}
    fields["zone"] = spec.get("zones", [])
    expressions = affinity.get("fieldSelector", {}).get("matchExpressions", [])
    return (
        name not in affinity.get("exclude", [])
        and name in (affinity.get("clusterNames") or [name])
        and _labels_match(affinity.get("labelSelector", {}), cluster["metadata"].get("labels", {}))
        and all(_holds(expression, fields.get(expression["key"], [])) for expression in expressions)
    )


def _labels_match(selector, labels):
    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        _holds(expression, [labels[expression["key"]]] if expression["key"] in labels else [])
        for expression in selector.get("matchExpressions", [])
    )


def _holds(expression, values):
    listed = any(value in expression.get("values", []) for value in values)
    outcomes = {"In": listed, "NotIn": not listed, "Exists": bool(values), "DoesNotExist": not values}
    return outcomes[expression["operator"]]


def tolerates(tolerations, taint):
    return any(
        toleration.get("effect") in (None, "", taint["effect"])
        and toleration.get("key") in (None, "", taint["key"])
        and (toleration.get("operator") == "Exists" or toleration.get("value", "") == taint.get("value", ""))
        for toleration in tolerations
    )
