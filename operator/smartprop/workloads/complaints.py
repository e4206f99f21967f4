"""What a member says about pods that do not run."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

from smartprop.api.terminal import inert

MOST_CHARACTERS = 400
# These parts name one pod, one cluster or one attempt. Without them, one problem always reads the same.
_INCIDENTALS = re.compile(
    r"""^.*?"[^"]*"\ is\ forbidden:\ # After the name of the object that was refused.
    | ^(?:\(combined\ from\ similar\ events\):\ )?(?:Error\ creating:\ )?(?=.)
      (?:Failed\ to\ apply\ all\ manifests\ \(\d+/\d+\):\ )?(?:resource\(kind=[^)]*\)\ )?
    | (?<=already\ exists\ in\ the\ cluster)\ \S+(?=\ and\ the)
    | ,?\ (?:no\ new\ claims\ to\ deallocate,\ )?preemption:\ .*
    | \.\ not\ found$ # kube-scheduler 1.34 ends some messages so.
    """,
    re.VERBOSE,
)


class Complaint(NamedTuple):
    """A controller's failures to create pods. The times are by the member's clock."""

    words: str
    first: float
    last: float


class Symptom(NamedTuple):
    """Words about pods that hold only between two times, by the member's clock."""

    words: str
    after: float = 0
    until: float = math.inf


@lru_cache(maxsize=1024)
def quoted(text: str) -> str:
    """A member's words as one line of bounded length. Pods that have the same share one string."""
    line = " ".join(text[: 10 * MOST_CHARACTERS].split())
    words = inert(_INCIDENTALS.sub("", line)).rstrip(". ")
    return words if len(words) <= MOST_CHARACTERS else f"{words[: MOST_CHARACTERS - 3]}..."
