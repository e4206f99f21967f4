"""The outcome of one check."""

from typing import Literal

from smartprop.api.schema import Model


class Check(Model):
    name: str
    # With a warning smartprop works, but knows or does less than it could.
    result: Literal["ok", "warn", "fail"]
    detail: str
    fix: str | None = None


def passed(name: str, detail: str) -> Check:
    return Check(name=name, result="ok", detail=detail)


def failed(name: str, detail: str, fix: str, *, fatal: bool = True) -> Check:
    return Check(name=name, result="fail" if fatal else "warn", detail=detail, fix=fix)
