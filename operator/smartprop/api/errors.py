"""The error that reaches users as one message and exit code 2."""

from pydantic import ValidationError


class InputError(Exception):
    """Input that cannot be used. The message names the cause."""


def describe(error: ValidationError) -> str:
    """Each field with its fault. Values are left out, since one may be a credential."""
    return "; ".join(_describe_one(item["loc"], item["msg"]) for item in error.errors()[:5])


def _describe_one(location: tuple[int | str, ...], message: str) -> str:
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")
    message = message.removeprefix("Value error, ")
    return f"{path}: {message}" if path else message
