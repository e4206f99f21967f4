"""Karmada's failover settings, which smartprop carries out itself."""

from typing import Annotated

from pydantic import Field

from smartprop.api.schema import MAX_INT32, REFUSED, Json, Model, Rule, refused
from smartprop.api.spec.selectors import Name

_Graceful = Annotated[
    Name | None,
    Rule(
        "self == 'Gracefully'",
        lambda self: self == "Gracefully",
        "only Gracefully; to stop old pods first, set moves.maxSurge to 0",
    ),
]


class DecisionConditions(Model):
    """When replicas count as failed."""

    toleration_seconds: int = Field(300, ge=0, le=MAX_INT32, description="How long they may be unready.")


class ClusterFailover(Model):
    """Failover from a lost cluster, which is always on and waits for failoverAfterSeconds."""

    purge_mode: _Graceful = Field(None, description="Only Gracefully.")
    state_preservation: Annotated[
        Json | None, refused("delete statePreservation: only Karmada's own eviction can carry state along")
    ] = Field(None, description=REFUSED)


class ApplicationFailover(ClusterFailover):
    """Moves replicas that stay unready in a cluster that is Ready."""

    decision_conditions: DecisionConditions = Field(
        DecisionConditions(), description="When replicas count as failed."
    )
    grace_period_seconds: Annotated[
        int | None, refused("delete gracePeriodSeconds: a step waits for moves.readyTimeoutSeconds")
    ] = Field(None, description=REFUSED)


class Failover(Model):
    """What happens when replicas or clusters fail."""

    application: ApplicationFailover | None = Field(
        None, description="Moves replicas that stay unready in a cluster that is Ready."
    )
    cluster: ClusterFailover | None = Field(
        None, description="Changes nothing: a lost cluster is always failed over, after failoverAfterSeconds."
    )
