"""The learned table."""

from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True, eq=False)
class Table:
    @classmethod
    def empty(cls) -> Self:
        return cls()
