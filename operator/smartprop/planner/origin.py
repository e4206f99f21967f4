"""Where a cluster's data came from, and how old it is."""

from collections.abc import Mapping

from smartprop.api.schema import Model
from smartprop.fleet.snapshot import Snapshot


class Origin(Model):
    # A member's source, "summary" for Karmada's totals, or "none".
    source: str
    age_seconds: float | None = None
    problem: str | None = None


def origin_of(cluster: str, snapshot: Snapshot, doubts: Mapping[str, str]) -> Origin:
    member = snapshot.members.get(cluster)
    if not snapshot.clusters[cluster].ready:
        return Origin(source="none", problem="not Ready")
    # A file does not say when it was saved.
    dated = member and not member.problem and member.source != "files"
    age = round(max(snapshot.now - member.observed_at, 0), 1) if member and dated else None
    source = member.source if member and cluster not in doubts else "summary"
    return Origin(source=source, age_seconds=age, problem=doubts.get(cluster))
