"""The examples of Singh, Ribeiro and Guestrin (2016): one row of each table, explained under three models."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.tree import DecisionTreeClassifier

from benchmarks import tasks
from governance.programs import Program, induce_programs
from reports.pages import table

FITTED_ROWS = 15_000
SURVEYED_ROWS = 20


@dataclass(frozen=True)
class Example:
    title: str
    name: str  # of the table
    classes: tuple[str, str]
    credit: str
    like: str  # a query for rows like the paper's
    printed: dict[str, str]  # the paper's program for each model
    class_weight: str | None = None


EXAMPLES = (
    Example(
        "Census income (the paper's Adult example)",
        "adult",
        ("at most 50K", "above 50K"),
        "Becker and Kohavi (1996), UCI, CC BY 4.0.",
        "`marital-status` == 'Married-civ-spouse' and `capital-gain` > 0",
        {
            "Decision tree": "CapitalGain>0 and Married",
            "Random forest": "(if HoursPerWeek<=40: CapitalGain>0 else: True) and Married",
            "Linear model": "if CapitalGain>0: Married else: False",
        },
    ),
    Example(
        "Hospital readmission",
        "diabetes_readmission",
        ("not readmitted within 30 days", "readmitted within 30 days"),
        "Strack and others (2014), UCI. The paper has three classes and this table has two. Classes are "
        "weighted equally, or the models would hardly ever predict a readmission.",
        "number_inpatient > 1",
        {
            "Decision tree": "NumInpatient > 1.00",
            "Random forest": "if Diag:Other and not Tolbutamide: Discharged:Home else: Diag:Other",
            "Linear model": "not Tolazamide",
        },
        class_weight="balanced",
    ),
)
INTRODUCTION = f"""# Programs as black-box explanations

The paper explains one row of each of two tables under a tree, a forest and a linear model. It gives
neither the rows nor the models' settings, so this page trains its own models on {FITTED_ROWS:,} rows. It
takes the first unseen row that fits the paper's programs and that all three models call positive. Scores
are on fresh neighbours, and F1 is for the rarer decision.
"""


def write(out: Path, data: Path | None) -> None:
    sections = [INTRODUCTION]
    for example in EXAMPLES:
        sections.append(f"## {example.title}\n\nData: {example.credit}\n")
        if tasks.available({example.name: ""}, data):
            sections.append(_replicate(example, tasks.read(example.name, data)))
        else:
            sections.append(f"Not run: give `--data` a folder that holds `{example.name}.parquet`.\n")
    (out / "programs.md").write_text("\n".join(sections), encoding="utf-8")


def _replicate(example: Example, whole: pd.DataFrame) -> str:
    whole = whole.sample(frac=1, random_state=0)
    train, unseen = whole.iloc[:FITTED_ROWS, :-1], whole.iloc[FITTED_ROWS:, :-1]
    models = _fit(train, whole.iloc[:FITTED_ROWS, -1], example.class_weight)
    alike = unseen.query(example.like).head(200)
    row = alike[np.all([model.predict(alike) == 1 for model in models.values()], axis=0)].head(1)

    parts, survey = [], []
    for name, model in models.items():

        def explain(rows: pd.DataFrame, model: Pipeline = model, **options: object) -> list[Program]:
            return induce_programs(
                lambda frame: model.predict_proba(frame)[:, 1],
                rows,
                reference=train,
                task="binary",
                classes=example.classes,
                **options,
            )

        exact, *others = explain(pd.concat([row, unseen.head(SURVEYED_ROWS)]))
        found = {
            "Exact search, 7 nodes": exact,
            "Exact search, 3 nodes": explain(row, max_size=3)[0],
            "The paper's annealer, 7 nodes": explain(row, search="annealing")[0],
        }
        lines = [(how, f"`{one}`", *_figures([one])) for how, one in found.items()]
        lines.append(("As printed in the paper", f"`{example.printed[name]}`", "", "", ""))
        parts.append(f"### {name}\n\nTrue means that {exact.meaning}.\n")
        parts.append(table(["Search", "Program", "Nodes", "F1", "Balanced accuracy"], lines) + "\n")
        survey.append((name, *_figures(others)))
    parts.append(f"### Medians over {SURVEYED_ROWS} other unseen rows\n")
    parts.append(table(["Model", "Nodes", "F1", "Balanced accuracy"], survey) + "\n")
    return "\n".join(parts)


def _fit(rows: pd.DataFrame, labels: pd.Series, class_weight: str | None) -> dict[str, Pipeline]:
    settings = {"class_weight": class_weight, "random_state": 0}
    estimators = {
        "Decision tree": DecisionTreeClassifier(max_depth=3, **settings),
        "Random forest": RandomForestClassifier(50, min_samples_leaf=10, **settings),
        "Linear model": LogisticRegression(C=0.1, max_iter=500, **settings),
    }
    # Diagnosis codes have hundreds of levels; the rare ones share a column.
    encoder = tasks.encoder(rows).set_params(onehotencoder__min_frequency=100)
    encoded = encoder.fit_transform(rows)
    return {name: make_pipeline(encoder, model.fit(encoded, labels)) for name, model in estimators.items()}


def _figures(programs: list[Program]) -> tuple[str, str, str]:
    figures = [(one.size, one.scores.f1, one.scores.balanced_accuracy) for one in programs]
    size, f1, balanced = pd.DataFrame(figures, dtype=float).median()
    return f"{size:g}", f"{f1:.2f}", f"{balanced:.2f}"
