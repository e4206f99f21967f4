"""The commands. Their imports are lazy, so that --help is quick."""

import functools
import gc
from collections.abc import Callable
from typing import Annotated, Any
lazy from importlib import metadata

import typer
from typer.core import TyperGroup

from smartprop.api.terminal import inert
from smartprop.cli.adopt import adopt
from smartprop.cli.assess import assess
from smartprop.cli.convert import convert
from smartprop.cli.demo import demo
from smartprop.cli.doctor import doctor
from smartprop.cli.explain import explain
from smartprop.cli.export import export
from smartprop.cli.fleet import fleet
from smartprop.cli.plan import plan
from smartprop.cli.run import run
from smartprop.cli.simulate import simulate
lazy from smartprop.api.errors import InputError

BAD_INPUT = 2
# What a command reads lives until it ends. By default the collector would walk it again and again.
_YOUNG_OBJECTS = 1_000_000


class _PlainGroup(TyperGroup):
    """Importing Rich would double the time of --help. The commands' own help keeps its panels."""

    def __init__(self, **settings: Any) -> None:
        settings["rich_markup_mode"] = None
        super().__init__(**settings)


app = typer.Typer(
    cls=_PlainGroup,
    help="Splits replicas across Karmada clusters by what will really run.",
    no_args_is_help=True,
    # Its tracebacks can show local variables, and so credentials.
    pretty_exceptions_enable=False,
)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"smartprop {metadata.version('smartprop')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def _reporting_bad_input(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def guarded(**options: Any) -> None:
        gc.set_threshold(_YOUNG_OBJECTS)
        try:
            command(**options)
        except InputError as error:
            typer.echo(inert(f"error: {error}"), err=True)
            raise typer.Exit(BAD_INPUT) from None

    return guarded


for _command in (run, assess, plan, explain, fleet, doctor, convert, adopt, export, simulate, demo):
    _first_sentence = str(_command.__doc__).partition(". ")[0].rstrip(".")
    app.command(short_help=_first_sentence)(_reporting_bad_input(_command))
