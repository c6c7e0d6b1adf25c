"""The commands and their arguments. Each imports what it needs when it runs, so that help is quick."""

import os
import re
from pathlib import Path
from typing import Any

import click

from governance import __version__
from governance.cli.session import session
from governance.stages import logged


def _unless_blank(_context: click.Context, _option: click.Parameter, value: str | None) -> str | None:
    """`mlflow run` passes a parameter that was left out as "", or as an empty folder if it is a path."""
    if value is None or "MLFLOW_RUN_ID" not in os.environ:
        return value
    path = Path(value)
    left_out = not value or (
        re.fullmatch(r"param_\d+", path.name) and path.is_dir() and not any(path.iterdir())
    )
    return None if left_out else value


def _option(name: str, metavar: str, text: str, **settings: Any) -> Any:
    return click.option(name, metavar=metavar, help=text, callback=_unless_blank, **settings)


_stricter = _option("--policy", "FILE", "A policy that the evidence must meet as well as the audit's own.")
_scheduler = _option("--scheduler", "ADDRESS", "Do the work on this Dask cluster.")
_workers = click.option(
    "--workers", type=click.IntRange(1), metavar="N", help="Processes to use on this machine."
)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="mlflow-governance")
def main() -> None:
    """Explain a registered MLflow model, and let only a faithful explanation be promoted.

    MODEL_URI is models:/name/3, models:/name@alias or models:/name/latest, in the store that
    MLFLOW_TRACKING_URI names.

    Exit codes: 0 yes, 1 the gate says no, 2 the input is wrong, 3 anything else went wrong.
    """


@main.command()
@click.argument("model_uris", metavar="MODEL_URI...", nargs=-1, required=True)
@_option("--data", "FILE", "Rows like those the model will see. Default: the training run's logged data set.")
@_option("--target", "COLUMN", "The column of true outcomes, if there is one.")
@_option("--policy", "FILE", "A YAML file of thresholds and settings.")
@_option("--promote", "ALIAS", "Move this alias to the version if it passes.")
@_option("--out", "DIR", "Also write the report and its files here.")
@click.option("--seed", type=int, default=0, metavar="N", help="For probes and searches. Default: 0.")
@click.option("--json", "as_json", is_flag=True, help="Print audit.json and nothing else.")
@_workers
@_scheduler
def audit(
    model_uris: tuple[str, ...],
    promote: str | None,
    as_json: bool,
    workers: int | None,
    scheduler: str | None,
    **given: Any,
) -> None:
    """Explain a version, judge the explanation, and publish the report.

    With several versions, or 'models:/name/*' for all of a model's, print a table of verdicts.
    """
    many = len(model_uris) > 1 or model_uris[0].endswith("/*") or scheduler is not None
    if many and promote is not None:
        raise click.UsageError(
            "--promote takes one version and no --scheduler. Use `governance promote` afterwards."
        )
    with session() as terminal:
        from governance import api
        from governance.cli import results

        if many:
            outcomes = api.audit_many(
                model_uris, workers=workers, scheduler=scheduler, stage=terminal.stage, **given
            )
            results.show_many(terminal, outcomes, as_json=as_json)
        else:
            found = api.audit(model_uris[0], promote=promote, stage=terminal.stage, **given)
            results.show_audit(terminal, found, alias=promote, out=given["out"], as_json=as_json)
            terminal.exit_code = int(found.verdict != "pass")


@main.command()
@click.argument("model_uri")
@_option("--alias", "ALIAS", "The alias to move, such as champion.", required=True)
@_stricter
@_option("--override", "REASON", "Promote despite the verdict, and record who, when and why.")
def promote(model_uri: str, alias: str, policy: str | None, override: str | None) -> None:
    """Move an alias to a version whose newest audit is an intact pass."""
    with session() as terminal:
        from governance import api
        from governance.cli import results

        with results.checks_on_refusal(terminal):
            results.show_promotion(terminal, api.promote(model_uri, alias, policy=policy, override=override))


@main.command()
@click.argument("model_uri")
@_option("--data", "FILE", "Measure the stored equation again on these rows.")
@_stricter
def verify(model_uri: str, data: str | None, policy: str | None) -> None:
    """Tell whether a version has an intact pass. Writes nothing."""
    with session() as terminal:
        from governance import api
        from governance.cli import results

        with results.checks_on_refusal(terminal):
            found = api.verify(model_uri, data, policy=policy, stage=terminal.stage)
            results.show_verification(terminal, found, replayed=data is not None)


@main.command()
@click.argument("model_uri")
@_option("--data", "FILE", "The rows to explain.", required=True)
@_option("--out", "FILE", "Write a .csv or .jsonl file instead of printing.")
@_workers
@_scheduler
def explain(model_uri: str, data: str, out: str | None, workers: int | None, scheduler: str | None) -> None:
    """Explain each row of a file with a version's stored audit."""
    with session() as terminal:
        from governance import api
        from governance.cli import explanations

        stage = logged if out is None else terminal.stage  # a bar would be drawn over the printed rows
        batches = api.explain_batches(model_uri, data, workers=workers, scheduler=scheduler, stage=stage)
        if out is None:
            explanations.show(terminal, batches)
        else:
            explanations.write(batches, Path(out), data)


@main.command()
@click.option(
    "--folder", type=Path, default="governance-demo", metavar="DIR", help="Default: governance-demo."
)
def demo(folder: Path) -> None:
    """Audit a good model and a bad one, in a store of their own."""
    with session() as terminal:
        from governance.cli import results
        from governance.demo import ALIAS, run_demo, ui_command

        for found in run_demo(folder, stage=terminal.stage):
            results.show_audit(
                terminal, found, alias=ALIAS, out=str(folder / f"version-{found.model.version}")
            )
            terminal.say("")
        terminal.say(
            "To see both versions and their reports in MLflow, open Models > census-income after running:\n"
        )
        terminal.say(ui_command(folder))
