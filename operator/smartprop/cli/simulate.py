"""smartprop simulate"""


def simulate() -> None:
    """Replay scenarios and compare strategies."""
