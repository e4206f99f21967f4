"""What puts every term on one scale."""

import numpy as np

from smartprop.cluster.arrays import Floats
from smartprop.cluster.nodes import CPU, PODS
from smartprop.scheduling.scoring.options import Options
from smartprop.scheduling.scoring.table import Table


def scored_request(options: Options) -> Floats:
    """[CPU and memory, 1 or landings], and never nothing."""
    request = options.request[:PODS]
    return request if request.all() else np.where(request > 0, request, options.replica.assumed)


def pods_per_share(options: Options, table: Table) -> float:
    """Turns a share of the usable clusters into pods, so that one set of weights suits every fleet."""
    return table.replicas * float(options.usable_allocatable[CPU]) / table.cpu
