"""A progress bar on standard error, if that is a terminal. It is gone before the results are printed."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

lazy from rich import progress
lazy from rich.console import Console

from smartprop.scheduling.burst import Progress, unreported


@contextmanager
def progress_bar(title: str, *, wanted: bool = True) -> Iterator[Progress]:
    """It pulses until it is told a total."""
    if not (wanted and sys.stderr.isatty()):
        yield unreported
        return
    columns = progress.TextColumn(title), progress.BarColumn(), progress.TaskProgressColumn()
    console = Console(stderr=True)
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
