"""The mishaps in which a real member's words or rules matter. All share one fleet and one operator.

Each has a namespace, and a policy and a workload named web. Those about nodes have a pool of their own.
"""

from . import objects, pods, scheduling

MISHAPS = [*pods.MISHAPS, *scheduling.MISHAPS, *objects.MISHAPS]
