"""Groups a mix of pods, by size and by rules, into the classes that are the table's rows."""

import numpy as np

from smartprop.cluster.arrays import Floats, Ints

MAX_CLASSES = 32
# Each set of rules after the first brings this many more, so that rules do not crowd out sizes.
_CLASSES_PER_RULES = 2


def pod_classes(requests: Floats) -> tuple[Floats, Floats]:
    """From [resources, workloads], each class's request, [resources, classes], and its share of the mix."""
    return ruled_classes(requests, np.zeros(requests.shape[1], dtype=np.int64))[:2]


def ruled_classes(requests: Floats, rules_of: Ints) -> tuple[Floats, Floats, Ints]:
    """The same for workloads with numbered sets of rules, and each class's set.

    Under one set, sizes that share a cell of a logarithmic grid form a class, and the largest of them
    stands for it. The grid is the finest that gives few enough classes.
    """
    most = MAX_CLASSES + _CLASSES_PER_RULES * (len(np.unique(rules_of)) - 1)
    logarithms = np.log1p(requests)
    for width in np.geomspace(0.02, 4, 25):
        cells, member_of = np.unique(
            np.vstack([np.ceil(logarithms / width), rules_of]), axis=1, return_inverse=True
        )
        if member_of.max() < most:
            break
    shares = np.bincount(member_of.ravel()) / member_of.size
    commonest = np.argsort(-shares, kind="stable")[:most]
    largest = [requests[:, member_of.ravel() == index].max(axis=1) for index in commonest]
    return np.stack(largest, axis=1), shares[commonest], cells[-1, commonest].astype(np.int64)
