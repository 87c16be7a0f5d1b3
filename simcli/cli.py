"""The commands. Their imports are lazy, so that `--help` loads no numerical library."""

import gc
import sys
from pathlib import Path
from typing import Any, override

import click

from simcli.errors import InputError, RunError
from simcli.version import __version__
lazy from simcli import api
lazy from simcli.config import examples
lazy from simcli.plugins import convert_plugin_errors
lazy from simcli.runner import terminal
lazy from simcli.runner.cell import ReplayOptions
lazy from simcli.runner.progress import log_compilation
lazy from simcli.runner.run import replay_replicate

_PATH = click.Path(path_type=Path)
_CONFIG = click.argument("config", type=_PATH)
_OVERRIDES = click.argument("overrides", nargs=-1, metavar="[KEY=VALUE]...")
_DIRECTORY = click.argument("directory", type=_PATH, metavar="DIR")
_STYLE = click.option(
    "--style", type=_PATH, metavar="slides|FILE", help="A built-in style, or a matplotlib sheet."
)
_PLUGINS = click.option(
    "--plugin",
    "plugins",
    multiple=True,
    metavar="FILE.py",
    help="Run this file, for its classifiers, measures and functions. May be repeated.",
)
INTERRUPTED_STATUS = 130
MAX_DRAWN_ROUNDS = 11  # with the Bayes rule, three rows of four panels


def _parse_rounds(context: click.Context, option: click.Parameter, text: str | None) -> list[int]:
    try:
        rounds = [float(part) for part in (text or "").strip("[]").replace(",", " ").split()]
    except ValueError:
        rounds = [0]
    if len(rounds) > MAX_DRAWN_ROUNDS or not all(t >= 1 and t % 1 == 0 for t in rounds):
        raise click.BadParameter(
            f"expected at most {MAX_DRAWN_ROUNDS} integers >= 1, as in 1,10,100, got {text!r}"
        )
    return list(map(int, rounds))


class _CommandGroup(click.Group):
    @override
    def invoke(self, ctx: click.Context) -> Any:
        try:
            with convert_plugin_errors():
                return super().invoke(ctx)
        except (InputError, RunError) as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(2 if isinstance(error, InputError) else 1)
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED_STATUS)

    @override
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_CommandGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="simcli %(version)s")
def main() -> None:
    """Monte Carlo studies of boosting, with exact prediction errors.

    \b
    To begin:
      simcli init sine
      simcli run sine.yaml
    """


def run_command() -> int | str | None:
    """Run the command in `sys.argv` as the only task of this process, and return its status."""
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    gc.set_threshold(100_000)  # imports make many objects and little garbage
    try:
        main.main(prog_name="simcli")
    except SystemExit as system_exit:
        return system_exit.code
    finally:
        gc.freeze()  # avoids a full collection at exit


@main.command()
@click.argument("example", required=False)
def init(example: str | None) -> None:
    """List the example configs, or write one to ./EXAMPLE.yaml."""
    if example is None:
        descriptions = examples.read_descriptions()
        width = max(map(len, descriptions))
        for name, description in descriptions.items():
            click.echo(f"{name:{width}}  {description}")
    else:
        path = examples.write_example(example)
        click.echo(f"Wrote {path}. Edit it, or run it as it is: simcli run {path}")


@main.command()
@_CONFIG
@_OVERRIDES
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object for each cell.")
@_PLUGINS
def check(
    config: Path, overrides: tuple[str, ...], as_json: bool, plugins: tuple[str, ...]
) -> None:
    """Validate a config, and show its cells and their cost.

    For boosting, also show the Bayes error and the theorem's conditions. Nothing is written.
    """
    with log_compilation():
        study = api.read_study(config, overrides, plugins)
        if study.plugins:  # `run` leaves their exceptions to a replicate, which can be replayed
            for entry in study.entries:
                entry.cell.dry_run()
        if as_json:
            terminal.print_check_json(study)
        else:
            terminal.print_check(api.create_study_type(study.kind), study)


@main.command()
@_CONFIG
@_OVERRIDES
@click.option(
    "--out", type=_PATH, metavar="DIR", help="Results directory.  [default: results/NAME]"
)
@click.option(
    "--jobs", "-j", type=int, metavar="N", help="Worker processes.  [default: the usable CPUs]"
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address.")
@click.option("--no-figures", is_flag=True, help="Write the tables only.")
@_PLUGINS
def run(
    config: Path,
    overrides: tuple[str, ...],
    out: Path | None,
    jobs: int | None,
    scheduler: str | None,
    no_figures: bool,
    plugins: tuple[str, ...],
) -> None:
    """Run a study, or resume or extend it.

    Each KEY=VALUE changes a key of the config, as in replicates=50 or booster.shrinkage=0.1.
    """
    results = api.run(
        config, out, overrides, jobs, scheduler=scheduler, figures=not no_figures, plugins=plugins
    )
    terminal.print_summary(results)


@main.command()
@_DIRECTORY
@_STYLE
@_PLUGINS
def report(directory: Path, style: Path | None, plugins: tuple[str, ...]) -> None:
    """Rebuild the tables, figures and report from the stored replicates."""
    terminal.print_summary(api.rebuild_results(directory, style, plugins=plugins))


@main.command()
@_DIRECTORY
@click.option("--cell", type=int, required=True, metavar="K", help="The cell, from 0.")
@click.option("--replicate", type=int, required=True, metavar="R", help="The replicate, from 0.")
@click.option("--out", type=_PATH, required=True, metavar="DIR2", help="A new or empty directory.")
@click.option("--rounds", callback=_parse_rounds, metavar="1,10,100", help="Draw the fit at each.")
@click.option("--animate", is_flag=True, help="Write fit.gif: the fit, round by round.")
@_STYLE
@_PLUGINS
def replay(
    directory: Path,
    cell: int,
    replicate: int,
    out: Path,
    rounds: list[int],
    animate: bool,
    style: Path | None,
    plugins: tuple[str, ...],
) -> None:
    """Recompute one replicate, and write its data, its fit and a figure."""
    with log_compilation():
        results = api.open_results(directory, plugins)
        replay_replicate(results, cell, replicate, out, ReplayOptions(rounds, animate, style))
    for path in sorted(out.glob("[!.]*")):
        click.echo(path)
