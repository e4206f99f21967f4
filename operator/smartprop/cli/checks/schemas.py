"""Our CRD and Karmada's version, from the OpenAPI documents that every identity may read."""

import json
from collections.abc import Iterator
from typing import Any

from smartprop.api.published.crd import definitions, schema_in
from smartprop.api.schema import Json
from smartprop.cli.checks.check import Check, failed, passed
from smartprop.cli.output.printing import some

_APPLY = "kubectl apply -f crds/ on Karmada's API server, from the release of this smartprop"
# No API reports Karmada's version. Each of these first appears in that release's ResourceBinding.
_RELEASES = {
    "v1.18 or later": '"overflowAffinities"',
    "v1.17": '"workloadAffinity"',
    "v1.16": "resource and scheduling requirements",
}


def check_karmada(bindings: Json | None, policies: Json | None) -> Check:
    if bindings is None or policies is None:
        fix = "give the kubeconfig of Karmada's API server, not that of the host cluster"
        return failed("Karmada", "this API server does not serve Karmada's resources", fix)
    text = json.dumps([bindings, policies])
    if release := next((name for name, sign in _RELEASES.items() if sign in text), None):
        return passed("Karmada", f"{release}, going by its CRDs")
    detail = "v1.15 or earlier, going by its CRDs. It divides a scaled workload by another method"
    return failed("Karmada", detail, "upgrade Karmada and its CRDs to v1.16 or later")


def check_crd(document: Json | None) -> Check:
    checks = [
        _check_definition(each, document["components"]["schemas"] if document else {})
        for each in definitions()
    ]
    return next((check for check in checks if check.result != "ok"), checks[0])


def _check_definition(ours: Json, schemas: Json) -> Check:
    kind = ours["spec"]["names"]["kind"]
    served = next((schema for name, schema in schemas.items() if name.endswith(f".{kind}")), None)
    if served is None:
        return failed("CRD", f"{kind} is not installed", _APPLY)
    wanted, found = dict(_fields(schema_in(ours))), dict(_fields(served))
    if missing := _outermost(wanted.keys() - found.keys()):
        return failed("CRD", f"it is outdated, and lacks {some(missing)}", _APPLY)
    if extra := _outermost(found.keys() - wanted.keys()):
        return failed("CRD", f"it is from a later release, with {some(extra)}", "upgrade smartprop")
    if changed := [path for path in wanted if wanted[path] != found[path]]:
        return failed("CRD", f"it is from another release, with other rules for {some(changed)}", _APPLY)
    return passed("CRD", "installed and current")


def _fields(root: Json) -> Iterator[tuple[str, Any]]:
    for part in ("spec", "status"):
        yield from _rules(root.get("properties", {}).get(part, {}), part)


def _rules(schema: Json, path: str) -> Iterator[tuple[str, Any]]:
    """Each field with what it accepts. The server adds notes and types of its own, which are left out."""
    checked = ("enum", "default", "pattern", "minimum", "maximum", "required", "x-kubernetes-validations")
    yield path, [schema.get(keyword) for keyword in checked]
    for name, part in schema.get("properties", {}).items():
        yield from _rules(part, f"{path}.{name}")
    for keyword in ("items", "additionalProperties"):
        if isinstance(schema.get(keyword), dict):
            yield from _rules(schema[keyword], f"{path}[]")


def _outermost(paths: set[str]) -> list[str]:
    return sorted(path for path in paths if not any(path.startswith((f"{up}.", f"{up}[")) for up in paths))
