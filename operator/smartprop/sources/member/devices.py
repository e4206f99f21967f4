"""Extended resources that Dynamic Resource Allocation serves, which a node's allocatable does not list."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from pydantic import AliasPath, Field

from smartprop.api.policy import Object
from smartprop.api.schema import Foreign, Json
from smartprop.cluster.members import Node
from smartprop.sources.member.device_selectors import DRIVER, DeviceSelector, Property, read_selector

# Under this, pods can ask for the devices of any class.
_IMPLICIT = "deviceclass.resource.kubernetes.io/"
_LONGEST_EXPRESSION = 10 * 1024  # The API server's limit.
# The driver, the pool and the device's name.
DeviceId = tuple[str, str, str]


class DeviceClass(NamedTuple):
    name: str
    resource: str
    created: float
    selector: DeviceSelector


class Device(NamedTuple):
    id: DeviceId
    node: str  # empty if several nodes can reach it
    properties: frozenset[Property]
    tainted: bool
    # It is a partition, whose use rules out others.
    overlaps: bool


class Slice(NamedTuple):
    pool: tuple[str, str]
    generation: int
    devices: tuple[Device, ...]


class Allocation(NamedTuple):
    devices: frozenset[DeviceId]


class _CelSelector(Foreign):
    expression: str = Field(
        "", max_length=_LONGEST_EXPRESSION, validation_alias=AliasPath("cel", "expression")
    )


class _Class(Object):
    created: datetime | None = Field(None, validation_alias=AliasPath("metadata", "creationTimestamp"))
    resource: str = Field("", validation_alias=AliasPath("spec", "extendedResourceName"))
    selectors: list[_CelSelector] = Field([], validation_alias=AliasPath("spec", "selectors"))


class _Taint(Foreign):
    effect: str = ""


class _Device(Foreign):
    name: str
    node_name: str = ""
    attributes: dict[str, Json] = {}
    taints: list[_Taint] = []
    consumes_counters: list[Json] = []


class _Slice(Object):
    driver: str = Field(validation_alias=AliasPath("spec", "driver"))
    pool: str = Field(validation_alias=AliasPath("spec", "pool", "name"))
    pool_generation: int = Field(0, validation_alias=AliasPath("spec", "pool", "generation"))
    node: str = Field("", validation_alias=AliasPath("spec", "nodeName"))
    devices: list[_Device] = Field([], validation_alias=AliasPath("spec", "devices"))


class _Result(Foreign):
    driver: str
    pool: str
    device: str
    admin_access: bool = False


class _Claim(Object):
    results: list[_Result] = Field(
        [], validation_alias=AliasPath("status", "allocation", "devices", "results")
    )


def parse_class(raw: Json) -> DeviceClass:
    item = _Class.model_validate(raw, by_name=False)
    selector = read_selector([each.expression for each in item.selectors])
    return DeviceClass(item.name, item.resource, item.created.timestamp() if item.created else 0, selector)


def parse_slice(raw: Json) -> Slice:
    item = _Slice.model_validate(raw, by_name=False)
    devices = (
        Device(
            (item.driver, item.pool, each.name),
            item.node or each.node_name,
            frozenset(_properties(item.driver, each)),
            any(taint.effect in ("NoSchedule", "NoExecute") for taint in each.taints),
            bool(each.consumes_counters),
        )
        for each in item.devices
    )
    return Slice((item.driver, item.pool), item.pool_generation, tuple(devices))


def _properties(driver: str, device: _Device) -> Iterator[Property]:
    yield DRIVER, driver
    for qualified, typed in device.attributes.items():
        domain, _, name = qualified.rpartition("/")
        yield from (
            ((domain or driver, name), typed[kind]) for kind in typed.keys() & {"string", "int", "bool"}
        )


def parse_claim(raw: Json) -> Allocation | None:
    """None while it holds no device. Access for monitoring takes none."""
    results = _Claim.model_validate(raw, by_name=False).results
    held = frozenset((each.driver, each.pool, each.device) for each in results if not each.admin_access)
    return Allocation(held) if held else None


def add_devices(
    nodes: list[Node], classes: list[DeviceClass], slices: list[Slice], allocations: list[Allocation]
) -> frozenset[str]:
    """Counts devices into these nodes, and returns the resources of which fewer may be usable."""
    taken = {*allocation.devices for allocation in allocations}
    devices = [device for device in _current(slices) if not device.tainted or device.id in taken]
    overstated = set()
    for resource, selector in _by_resource(classes).items():
        picked = [device for device in devices if selector.picks(device.properties)]
        if any(not selector.exact or device.overlaps or not device.node for device in picked):
            overstated.add(resource)
        present = Counter(device.node for device in picked)
        used = Counter(device.node for device in picked if device.id in taken)
        for node in nodes:
            # Where a device plugin offers the resource, kube-scheduler does not ask DRA.
            if (count := present[node.name] + present[""]) and not node.allocatable.get(resource):
                node.allocatable = node.allocatable | {resource: count}
                # Pods that request the resource have claims too, but a claim can reach us later.
                held = max(node.requested.get(resource, 0), used[node.name] + used[""])
                node.requested = node.requested | {resource: held}
    return frozenset(overstated)


def _current(slices: list[Slice]) -> list[Device]:
    """While a driver replaces a pool's slices, only the newest generation counts."""
    newest: dict[tuple[str, str], int] = defaultdict(int)
    for each in slices:
        newest[each.pool] = max(newest[each.pool], each.generation)
    return [*each.devices for each in slices if each.generation == newest[each.pool]]


def _by_resource(classes: list[DeviceClass]) -> dict[str, DeviceSelector]:
    """Of two classes for one resource the newer wins, and then the first by name."""
    best_last = sorted(classes, key=lambda each: (-each.created, each.name), reverse=True)
    return {
        resource: each.selector
        for each in best_last
        for resource in (_IMPLICIT + each.name, each.resource)
        if resource
    }
