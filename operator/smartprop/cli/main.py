"""The commands. Each imports what it needs when it runs, so that --help is quick."""

import functools
from collections.abc import Callable
from typing import ParamSpec

import typer

from smartprop.cli.demo import demo
from smartprop.cli.plan import plan
from smartprop.cli.run import run
from smartprop.cli.simulate import simulate

P = ParamSpec("P")
BAD_INPUT = 2

app = typer.Typer(
    help="Splits replicas across Karmada clusters by what will really run.",
    no_args_is_help=True,
    add_completion=False,
    # Its tracebacks can show local variables, and so credentials.
    pretty_exceptions_enable=False,
)


def _reporting_bad_input(command: Callable[P, None]) -> Callable[P, None]:
    @functools.wraps(command)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> None:
        from smartprop.api.errors import InputError

        try:
            command(*args, **kwargs)
        except InputError as error:
            typer.echo(f"error: {error}", err=True)
            raise typer.Exit(BAD_INPUT) from None

    return guarded


app.command()(_reporting_bad_input(run))
app.command()(_reporting_bad_input(plan))
app.command()(_reporting_bad_input(simulate))
app.command()(demo)
