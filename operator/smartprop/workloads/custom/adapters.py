"""Adapters that work from what can be found in an object, and from what Karmada's interpreter says of it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar, Self, cast

from pydantic import AliasPath, Field, model_validator

from smartprop.api.quantity import Amounts, largest
from smartprop.api.schema import MAX_INT32, Json
from smartprop.workloads.custom.readers import nested, weight_of
from smartprop.workloads.custom.statuses import as_progress
from smartprop.workloads.custom.templates import PodTemplate, bare_pod, count_at, dig, mapping_at, mentions
from smartprop.workloads.indivisible import Indivisible
from smartprop.workloads.pod.spec import PodSpec
from smartprop.workloads.workload import Workload

_EMPTY_POD = PodSpec.model_validate(bare_pod({})["spec"])
_VOLUMES = {"volumeClaimTemplate", "volumeClaimTemplates", "persistentVolumeClaim"}
_MOST_PARTS = 100


class _Custom(Workload):
    read: ClassVar[Callable[[Json], list[PodTemplate]]] = staticmethod(nested)

    templates: list[PodTemplate] = []
    mounts_volumes: bool = False
    interpreted: bool = False

    @model_validator(mode="before")
    @classmethod
    def _in_known_shape(cls, raw: Json) -> Json:
        """Only the metadata has a shape that can be relied on."""
        spec, templates = mapping_at(raw, "spec"), cls.read(raw)
        known = {
            "template": bare_pod({}) | {"source": spec if cls.indivisible else spec.get("template")},
            "paused": spec.get("paused") is True,
            "suspend": True in (spec.get("suspend"), dig(spec, "runPolicy", "suspend")),
            "minReadySeconds": count_at(spec, "minReadySeconds", default=0),
            "strategy": {"type": "Recreate" if dig(spec, "strategy", "type") == "Recreate" else ""},
        }
        return {
            "metadata": raw.get("metadata"),
            "spec": known | ({"replicas": count_at(spec, "replicas")} if "replicas" in spec else {}),
            "status": as_progress(mapping_at(raw, "status")),
            "templates": templates,
            "runsAlone": spec.get("concurrencyPolicy") in ("Forbid", "Replace"),
            "mountsVolumes": mentions(spec, _VOLUMES),
        }

    @property
    def unknowns(self) -> list[str]:
        return [] if self.templates else ["pod template"]

    def counted_by(self, replicas: int, requirements: PodSpec | None) -> Self:
        last, counted = self._last_count
        if counted is None or last != (replicas, requirements):
            counted = self.changed(interpreted=True, **self._changes_for(replicas, requirements))
            self._last_count[:] = counted._last_count[:] = (replicas, requirements), counted
        return cast(Self, counted)

    @cached_property
    def _last_count(self) -> list[Any]:
        return [None, None]

    def _changes_for(self, replicas: int, requirements: PodSpec | None) -> Json:
        raise NotImplementedError

    def _take(self, **fields: Any) -> None:
        """For fields that follow from the templates."""
        if not self.interpreted:
            vars(self).update(fields)


class Scalable(_Custom):
    """Karmada can count and divide it. Its binding has the count, wherever the object keeps that."""

    strategy: str = Field("", validation_alias=AliasPath("spec", "strategy", "type"))

    def model_post_init(self, context: Any) -> None:
        if self.templates:
            main = max(self.templates, key=lambda each: weight_of(each.pod))
            self._take(pod=main.pod, pod_labels=main.labels)

    @property
    def is_counted(self) -> bool:
        return self.interpreted

    @property
    def stateful(self) -> bool:
        return self.has_ordinals or self.mounts_volumes

    @property
    def may_run_twice(self) -> bool:
        return self.strategy != "Recreate" and not self.stateful

    def _changes_for(self, replicas: int, requirements: PodSpec | None) -> Json:
        own = max((each.pod for each in self.templates), key=weight_of, default=None)
        return {"replicas": replicas, "pod": _combined(own, requirements)}


class Replicated(Scalable):
    """A Scalable that is known to keep its count and its template where a Deployment does."""

    @property
    def is_counted(self) -> bool:
        return self.interpreted or bool(self.templates)

    def counted_by(self, replicas: int, requirements: PodSpec | None) -> Self:
        return self if self.templates else super().counted_by(replicas, requirements)


class Numbered(Replicated):
    has_ordinals = True


class Composite(_Custom, Indivisible):
    """Pods of several sorts that belong together. Its `pod` is as large as each of them."""

    def model_post_init(self, context: Any) -> None:
        if self.templates:
            main = max(self._wanted or self.templates, key=lambda each: weight_of(each.pod))
            pod = _at_least(main.pod, largest(*(each.pod.size for each in (main, *self._wanted))))
            replicas = min(sum(each.count for each in self.templates), MAX_INT32)
            self._take(pod=pod, pod_labels=main.labels, replicas=replicas)

    @cached_property
    def parts(self) -> list[Self]:
        if not 1 < len(self._wanted) <= _MOST_PARTS:
            return []
        return [
            self.changed(templates=[each], pod=each.pod, pod_labels=each.labels, replicas=each.count)
            for each in self._wanted
        ]

    @property
    def _wanted(self) -> list[PodTemplate]:
        return [each for each in self.templates if each.count]

    @property
    def pod_specs(self) -> list[PodSpec]:
        return [each.pod for each in self.parts] or [self.pod]

    @property
    def is_counted(self) -> bool:
        return self.interpreted or bool(self.templates)

    @property
    def stateful(self) -> bool:
        """Of one that keeps running, nothing says that it could start again elsewhere without loss."""
        return self.mounts_volumes or not (self.runs_to_completion or self.runs_on_schedule)

    def counted_by(self, replicas: int, requirements: PodSpec | None) -> Self:
        return self if self.templates else super().counted_by(replicas, requirements)

    def _changes_for(self, replicas: int, requirements: PodSpec | None) -> Json:
        return {"replicas": replicas if requirements else max(replicas, 1), "pod": requirements or _EMPTY_POD}


class Counted(Composite):
    """In a kind that is not known, the count may be anywhere. Only Karmada's interpreter finds it."""

    @property
    def is_counted(self) -> bool:
        return self.interpreted

    def counted_by(self, replicas: int, requirements: PodSpec | None) -> Self:
        return _Custom.counted_by(self, replicas, requirements)

    def _changes_for(self, replicas: int, requirements: PodSpec | None) -> Json:
        if not self.templates:
            return super()._changes_for(replicas, requirements)
        if not requirements or (
            len(self.templates) > 1 and replicas <= sum(each.count for each in self.templates)
        ):
            return {}
        main = max(self.templates, key=lambda each: weight_of(each.pod))
        pod = _combined(main.pod, requirements)
        return {"replicas": replicas, "pod": pod, "templates": [main.changed(count=replicas, pod=pod)]}


class OneOff(Composite):
    runs_to_completion = True


class Scheduled(Composite):
    runs_on_schedule = True


def _combined(own: PodSpec | None, interpreted: PodSpec | None) -> PodSpec:
    """An interpreter knows what the kind's controller adds, and miscounts sidecars. The larger holds."""
    if not (own and interpreted):
        return own or interpreted or _EMPTY_POD
    rules = ("node_selector", "node_terms", "tolerations")
    pod = own.changed(**{name: getattr(own, name) or getattr(interpreted, name) for name in rules})
    return _at_least(pod, interpreted.size)


def _at_least(pod: PodSpec, size: Amounts) -> PodSpec:
    if (wanted := largest(pod.size, size)) == pod.size:
        return pod
    requests = {name: amount for name, amount in wanted.items() if name != "pods"}
    return pod.changed(resources=pod.resources.changed(requests=requests), overhead={})
