"""Groups a mix of pod sizes into the classes that are the table's rows."""

import numpy as np

from smartprop.fleet.nodes import Floats

MAX_CLASSES = 32


def pod_classes(requests: Floats) -> tuple[Floats, Floats]:
    """From [resources, workloads], each class's request, [resources, classes], and its share of the mix.

    Sizes that share a cell of a logarithmic grid form a class, and the largest of them stands for it.
    The grid is the finest that gives few enough classes.
    """
    logarithms = np.log1p(requests)
    for width in np.geomspace(0.02, 4, 25):
        member_of = np.unique(np.ceil(logarithms / width), axis=1, return_inverse=True)[1].ravel()
        if member_of.max() < MAX_CLASSES:
            break
    shares = np.bincount(member_of) / len(member_of)
    commonest = np.argsort(-shares, kind="stable")[:MAX_CLASSES]
    largest = [requests[:, member_of == index].max(axis=1) for index in commonest]
    return np.stack(largest, axis=1), shares[commonest]
