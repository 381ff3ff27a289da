"""The command line. Each command imports what it needs when it runs, so that `--help` is quick."""

import sys

import typer

from workdepth.errors import UsageError

from . import (
    assessing,
    calibrating,
    gpu,
    inspecting,
    measuring,
    partitioning,
    predicting,
    reporting,
)

app = typer.Typer(
    help="Benchmark sparse kernels against their peers and their work/depth predictions.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    measuring.run,
    reporting.plot,
    reporting.compare,
    inspecting.describe,
    partitioning.partition,
    predicting.predict,
    measuring.check,
    measuring.rerun,
    reporting.merge,
    reporting.export,
    calibrating.calibrate,
    assessing.accuracy,
    gpu.gpu,
):
    app.command()(command)
app.command("list")(inspecting.list_all)


def main() -> None:
    try:
        app(prog_name="workdepth")
    except (UsageError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
