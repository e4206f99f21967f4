"""What is known of other projects' kinds, and of Kubernetes' rarer ones, without asking Karmada."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from smartprop.api.schema import Json
from smartprop.workloads.custom.adapters import Composite, Numbered, OneOff, Replicated, Scalable, Scheduled
from smartprop.workloads.custom.readers import (
    driver_and_executors,
    flink_managers,
    largest_step,
    leader_and_workers,
    nested,
    own_pod,
)
from smartprop.workloads.custom.templates import PodTemplate
from smartprop.workloads.workload import Workload


class KnownKind(NamedTuple):
    base: type[Workload]
    read: Callable[[Json], list[PodTemplate]] = nested
    # It is divided once the user gives Karmada an interpreter that can.
    divisible_if_taught: bool = False
    # The one version that Karmada can divide by itself, for a kind that has others.
    version: str = ""


_TRAINING = "PyTorchJob", "TFJob", "MPIJob", "XGBoostJob", "PaddleJob", "JAXJob"

# By group and kind. DaemonSets are left out, so they go to every cluster like a Service.
KNOWN: Mapping[tuple[str, str], KnownKind] = {
    ("", "Pod"): KnownKind(OneOff, own_pod),
    ("", "ReplicationController"): KnownKind(Composite, divisible_if_taught=True),
    ("apps", "ReplicaSet"): KnownKind(Replicated),
    ("batch", "CronJob"): KnownKind(Scheduled),
    ("apps.kruise.io", "AdvancedCronJob"): KnownKind(Scheduled),
    ("apps.kruise.io", "BroadcastJob"): KnownKind(OneOff),
    ("apps.kruise.io", "CloneSet"): KnownKind(Replicated, version="v1alpha1"),
    ("apps.kruise.io", "StatefulSet"): KnownKind(Numbered, version="v1beta1"),
    ("apps.kruise.io", "UnitedDeployment"): KnownKind(Scalable, version="v1alpha1"),
    ("argoproj.io", "CronWorkflow"): KnownKind(Scheduled, largest_step),
    ("argoproj.io", "Rollout"): KnownKind(Composite, divisible_if_taught=True),
    ("argoproj.io", "Workflow"): KnownKind(OneOff, largest_step),
    ("batch.volcano.sh", "Job"): KnownKind(OneOff),
    ("flink.apache.org", "FlinkDeployment"): KnownKind(Composite, flink_managers),
    ("jobset.x-k8s.io", "JobSet"): KnownKind(OneOff),
    ("kubeflow.org", "Notebook"): KnownKind(Composite),
    **{("kubeflow.org", kind): KnownKind(OneOff) for kind in _TRAINING},
    ("leaderworkerset.x-k8s.io", "LeaderWorkerSet"): KnownKind(Composite, leader_and_workers),
    ("ray.io", "RayCluster"): KnownKind(Composite),
    ("ray.io", "RayJob"): KnownKind(OneOff),
    ("ray.io", "RayService"): KnownKind(Composite),
    ("sparkoperator.k8s.io", "ScheduledSparkApplication"): KnownKind(Scheduled, driver_and_executors),
    ("sparkoperator.k8s.io", "SparkApplication"): KnownKind(OneOff, driver_and_executors),
    ("trainer.kubeflow.org", "TrainJob"): KnownKind(OneOff),
}
