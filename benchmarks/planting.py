"""Random programs to hide in a black box, and a table to run them on."""

import numpy as np
import pandas as pd

from governance.programs import Rule
from governance.programs.language import (
    Among,
    Arithmetic,
    Cells,
    Compare,
    Condition,
    Constant,
    Flag,
    If,
    Logic,
    Missing,
    Number,
    Variable,
    leaves,
    negate,
    replace_at,
)
from governance.tabular import significant

SIZES = (1, 3, 4, 5, 6, 7)
MIN_INFLUENCE = 0.02  # a predicate that decides fewer rows than this is not really part of the program


def table(count: int, seed: int) -> pd.DataFrame:
    """Numbers, flags and categories, some of them correlated, skewed or missing."""
    rng = np.random.default_rng(seed)
    age, income = rng.integers(18, 90, count), rng.lognormal(10.5, 0.6, count)
    return pd.DataFrame(
        {
            "age": age,
            "tenure": ((age - 18) * rng.random(count)).round(1),
            "income": income,
            "debt": income**0.5 * rng.lognormal(4.3, 0.8, count),
            "score": rng.normal(size=count),
            "usage": rng.random(count),
            "visits": rng.poisson(3, count),
            "bmi": np.where(rng.random(count) < 0.25, np.nan, rng.normal(27, 4, count)),
            "married": rng.random(count) < 0.5,
            "smoker": rng.random(count) < 0.3,
            "region": rng.choice(["north", "east", "south", "west"], count),
            "job": rng.choice(list("abcdefg"), count, p=[0.3, 0.2, 0.15, 0.1, 0.1, 0.1, 0.05]),
        }
    )


def plant(rows: pd.DataFrame, size: int, rng: np.random.Generator) -> Rule:
    """A random program of this size in which every predicate matters."""
    cells = Cells.of(rows)
    while True:
        tree = _tree(rows, size, rng)
        turned = [
            [cells.truth(replace_at(tree, path, Constant(to))) for to in (True, False)]
            for path, _ in leaves(tree)
        ]
        answers = cells.truth(tree)
        if min(np.mean(answers != other) for pair in turned for other in pair) >= MIN_INFLUENCE:
            return Rule(tree)


def _tree(rows: pd.DataFrame, size: int, rng: np.random.Generator) -> Condition:
    if size == 1:
        predicate = _predicate(rows, rng)
        return predicate if rng.random() < 0.5 else negate(predicate)
    shapes = [(a, b) for a in SIZES for b in SIZES if a + b + 1 == size]
    shapes += [(a, b, c) for a in SIZES for b in SIZES for c in SIZES if a + b + c + 1 == size]
    parts = tuple(_tree(rows, part, rng) for part in shapes[rng.integers(len(shapes))])
    return If(*parts) if len(parts) == 3 else Logic("and" if rng.random() < 0.5 else "or", parts)


def _predicate(rows: pd.DataFrame, rng: np.random.Generator) -> Condition:
    def cut(values: pd.Series) -> Number:
        return Number(significant(values.quantile(rng.uniform(0.2, 0.8)), 2))

    name = str(rng.choice([*rows, "ratio", "missing"]))
    if name == "ratio":
        return Compare(
            Variable("debt"), ">", Arithmetic("*", (cut(rows["debt"] / rows["income"]), Variable("income")))
        )
    if name == "missing":
        return Missing("bmi")
    if name in ("region", "job"):
        return Among(
            name, tuple(map(str, rng.choice(sorted(set(rows[name])), rng.integers(1, 3), replace=False)))
        )
    return Flag(name) if rows[name].dtype == bool else Compare(Variable(name), ">", cut(rows[name]))
