"""A Karmada fleet as processes on loopback. docs/development/testbed.md is the manual."""

from .attached import AttachedBed
from .bed import Bed
from .client import Api, ApiError
from .credentials import Credentials
from .isolation import isolate
from .karmada import KarmadaOptions
from .kubelet import CRASH, RUN_SECONDS, START_SECONDS, STOP_SECONDS
from .member import Pod
from .nodes import Node
from .objects import deployment, static_policy
from .process import Process, free_port
from .prometheus import BASIC_AUTH, Prometheus, Target, secured
from .server import Server
from .waiting import holds_for, wait_for

__all__ = [
    "BASIC_AUTH", "CRASH", "RUN_SECONDS", "START_SECONDS", "STOP_SECONDS", "Api", "ApiError",
    "AttachedBed", "Bed", "Credentials", "KarmadaOptions", "Node", "Pod", "Process", "Prometheus", "Server",
    "Target", "deployment", "free_port", "holds_for", "isolate", "secured", "static_policy",
    "wait_for",
]  # fmt: skip
