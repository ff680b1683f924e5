"""`edgetask run`: a model's answers for some inputs."""

import os
import sys
from typing import Any

import click

from edgetask.cli.inputs import arguments_and_lines
from edgetask.cli.model_options import find_model, given_options, task_options
from edgetask.cli.output import json_option, print_json, report, warn
from edgetask.cli.tables import CategoryTable
from edgetask.errors import EdgeTaskError
from edgetask.loading import load


@click.command("run")
@click.argument("model")
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option("--pair", metavar="TEXT", help="Text: the second text of each pair.")
@json_option
@task_options
def command(
    model: str, inputs: tuple[str, ...], pair: str | None, as_json: bool, **flags: Any
) -> None:
    """Run MODEL on each INPUT.

    MODEL is a .tflite file, or hf:OWNER/NAME for a Hugging Face text classifier, which is
    downloaded and converted once. An INPUT is a text; - reads one text a line from standard input.
    """
    options = given_options(flags)
    table = CategoryTable(show_all=bool(options.keys() & {"top_k", "min_score", "allow"}))
    failed = False
    with load(find_model(model), **options) as task:
        for argument in inputs:
            if "." in argument and os.path.isfile(argument):  # noqa: PTH113 (any length is fine)
                warn(f"{argument} is read as a text. For the lines of that file, use: - < FILE")
        for name, text in arguments_and_lines(inputs):
            if isinstance(text, EdgeTaskError):
                report(name, text)
                failed = True
                continue
            result = task.classify(text, pair)
            if as_json:
                print_json({"input": text, **result.to_dict()})
                continue
            table.add(text, result)
            if result.truncated:
                warn(f"{name} is longer than the model's window; only its start was read.")
    if failed:
        sys.exit(1)
