"""What a replica really uses: as a policy declares it, and as the status shows it."""

import re
from typing import Annotated, Literal

from pydantic import Field, WithJsonSchema

from smartprop.api.schema import Model, Rule

HOURS = 24
DEFAULT_CEILING_PERCENT = 90

_QUANTITY = "^[0-9]{1,15}([.][0-9]{1,9})?([KMGT]i|[mkMGT])?$"
WrittenQuantity = Annotated[
    int | str,
    WithJsonSchema({"x-kubernetes-int-or-string": True}),
    Rule(
        f"type(self) == int ? self >= 0 && self < {10**15} : self.matches('{_QUANTITY}')",
        lambda self: re.fullmatch(_QUANTITY, str(self)),
        "must be a quantity such as 250m, 2 or 512Mi",
    ),
]
ProfileOrigin = Literal["Declared", "Learned", "Requests"]


class DeclaredProfile(Model):
    """What one replica uses in its busiest hour. What is left out is learned, or taken from the requests."""

    cpu: WrittenQuantity | None = Field(None, description="Cores.")
    memory: WrittenQuantity | None = Field(None, description="Bytes of working set.")
    disk: WrittenQuantity | None = Field(None, description="Bytes read and written in a second.")
    network: WrittenQuantity | None = Field(None, description="Bytes sent and received in a second.")
    hourly_percent: tuple[Annotated[int, Field(ge=0, le=100)], ...] | None = Field(
        None,
        min_length=HOURS,
        max_length=HOURS,
        description="CPU, disk and network use in each hour from 00:00 UTC, in percent of the busiest.",
    )


class ProfileStatus(DeclaredProfile):
    """What one replica is expected to use in its busiest hour. What is left out counts as requested."""

    origin: ProfileOrigin = Field(
        description="Declared, Learned, or Requests while there is too little history."
    )
