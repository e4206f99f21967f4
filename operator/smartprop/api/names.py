"""The names of generated policies.

Karmada gives an object to the first by name among equal policies. These sort as they should win: a workload's
own policy, then its reservation, then an intake.
"""

import hashlib
import re

_OWN, _RESERVATION, _INTAKE = "smartprop-", "smartprop.awaiting-", "smartprop.intake"
_COMPANION = f"{_OWN}objects"
_SERIAL = re.compile(rf"{re.escape(_INTAKE)}([0-9]{{1,9}})[.-]")


def generated_name(kind: str, name: str) -> str:
    return _within_limit(f"{_OWN}{kind.lower()}-{name}")


def reservation_name(kind: str, name: str) -> str:
    return _within_limit(f"{_RESERVATION}{kind.lower()}-{name}")


def companion_name(policy: str) -> str:
    return _for_policy(_COMPANION, policy)


def intake_name(policy: str, serial: int) -> str:
    return _for_policy(f"{_INTAKE}{serial}", policy)


def intake_serial(name: str) -> int | None:
    return int(found[1]) if (found := _SERIAL.match(name)) else None


def is_companion_name(name: str) -> bool:
    return name.startswith(f"{_COMPANION}-") or is_fleet_companion_name(name)


def is_fleet_companion_name(name: str) -> bool:
    return name.startswith(f"{_COMPANION}.cluster-")


def is_placeholder_name(name: str) -> bool:
    return name.startswith((_RESERVATION, _INTAKE))


def _for_policy(prefix: str, policy: str) -> str:
    """A delegate's name has its kind in front."""
    kind, _, name = policy.rpartition("/")
    return _within_limit(f"{prefix}{'.cluster' if kind else ''}-{name}")


def _within_limit(full: str) -> str:
    if len(full) <= 253:
        return full
    return f"{full[:240].rstrip('.-')}-{hashlib.sha256(full.encode()).hexdigest()[:10]}"
