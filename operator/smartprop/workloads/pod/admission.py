"""What a member's API server does to a new pod: LimitRange defaults and bounds, and its RuntimeClass."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pydantic import AliasPath, Field

from smartprop.api.quantity import Amounts, Quantities, show
from smartprop.api.schema import Foreign
from smartprop.workloads.pod.spec import Container, PodSpec, PodToleration, Resources


class Bounds(NamedTuple):
    """One entry of a LimitRange."""

    type: str
    min: Amounts
    max: Amounts
    default: Amounts
    default_request: Amounts
    max_ratio: Amounts

    @property
    def default_limits(self) -> Amounts:
        """The API server fills a LimitRange's own gaps from its maximum and minimum."""
        return self.max | self.default

    @property
    def default_requests(self) -> Amounts:
        return self.min | self.default_limits | self.default_request

    def broken_by(self, requests: Amounts, limits: Amounts) -> Iterator[str]:
        for name, least in self.min.items():
            if name not in requests or min(requests[name], limits.get(name, least)) < least:
                yield f"a request of at least {show(name, least)}"
        for name, most in self.max.items():
            if name not in limits or max(limits[name], requests.get(name, 0)) > most:
                yield f"a limit of at most {show(name, most)}"
        for name, ratio in self.max_ratio.items():
            if not (requests.get(name) and limits.get(name)) or limits[name] / requests[name] > ratio:
                yield f"a {name} limit of at most {ratio:g} times the request"


class LimitRange(NamedTuple):
    namespace: str
    name: str
    bounds: tuple[Bounds, ...]


class RuntimeClass(Foreign):
    name: str = Field(validation_alias=AliasPath("metadata", "name"))
    overhead: Quantities = Field({}, validation_alias=AliasPath("overhead", "podFixed"))
    node_selector: dict[str, str] = Field({}, validation_alias=AliasPath("scheduling", "nodeSelector"))
    tolerations: list[PodToleration] = Field([], validation_alias=AliasPath("scheduling", "tolerations"))


class Admitted(NamedTuple):
    pod: PodSpec
    refusal: str = ""


def admit(pod: PodSpec, ranges: Sequence[LimitRange], runtime: RuntimeClass | None) -> Admitted:
    for bounds in (bounds for item in ranges for bounds in item.bounds if bounds.type == "Container"):
        pod = pod.changed(
            containers=[_with_defaults(part, bounds) for part in pod.containers],
            init_containers=[_with_defaults(part, bounds) for part in pod.init_containers],
        )
    refusal = next((text for item in ranges for text in _refusals(pod, item)), "")
    if not runtime:
        return Admitted(pod, refusal)
    selector = pod.node_selector | runtime.node_selector
    if not pod.node_selector.items() <= selector.items():
        refusal = f"RuntimeClass {runtime.name} contradicts the pod's node selector"
    tolerations = pod.tolerations + runtime.tolerations
    return Admitted(
        pod.changed(overhead=runtime.overhead, node_selector=selector, tolerations=tolerations), refusal
    )


def _with_defaults(container: Container, bounds: Bounds) -> Container:
    resources = Resources.model_construct(
        requests=bounds.default_requests | container.requests,
        limits=bounds.default_limits | container.resources.limits,
    )
    return container.model_copy(update={"resources": resources})


def _refusals(pod: PodSpec, limit_range: LimitRange) -> Iterator[str]:
    containers = [(part.requests, part.resources.limits) for part in pod.all_containers]
    subjects = {"Container": containers, "Pod": [(pod.size, pod.limits)]}
    for bounds in limit_range.bounds:
        for requests, limits in subjects.get(bounds.type, ()):
            for need in bounds.broken_by(requests, limits):
                yield f"LimitRange {limit_range.name} needs {need} for each {bounds.type.lower()}"
            for name in bounds.default.keys() & limits.keys():
                if requests.get(name, 0) > limits[name]:
                    yield f"LimitRange {limit_range.name} sets a {name} limit below the request"
