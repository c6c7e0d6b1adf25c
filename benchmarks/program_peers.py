"""Other local explanations, each turned into answers on a program's own fresh neighbours."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from benchmarks import tasks
from governance.programs.scoring import f1_loss

LIME_FEATURES = 5  # as many as a program can have predicates


class Numeric:
    """A table as the array that Anchors and LIME need: levels as codes, and medians for missing numbers."""

    def __init__(self, box: tasks.Benchmark) -> None:
        self.box, self.columns = box, list(box.train)
        self.medians = box.train.select_dtypes("number").median()
        self.levels = {
            name: pd.Index(box.train[name].unique()) for name in box.train if name not in self.medians
        }
        self.names = {self.columns.index(name): list(map(str, known)) for name, known in self.levels.items()}

    def encode(self, frame: pd.DataFrame) -> np.ndarray:
        codes = {name: known.get_indexer(frame[name]).clip(min=0) for name, known in self.levels.items()}
        return frame.assign(**codes).fillna(self.medians).to_numpy(dtype=float)

    def predict(self, array: np.ndarray) -> np.ndarray:
        columns = {
            name: self.levels[name].take(values.astype(int)) if name in self.levels else values
            for name, values in zip(self.columns, array.T, strict=True)
        }
        return self.box.predict(pd.DataFrame(columns))


@dataclass(frozen=True)
class Explained:
    answers: list[np.ndarray]  # for each row, on its neighbours
    seconds: float  # of CPU time a row, model calls included and set-up not


def anchors(name: str, folder: Path | None, rows: pd.DataFrame, neighbours: list[pd.DataFrame]) -> Explained:
    """Anchors at its defaults. A rule gives the row's decision where it holds, and the other elsewhere."""
    from anchor.anchor_base import AnchorBaseBeam
    from anchor.anchor_tabular import AnchorTabularExplainer

    table = Numeric(tasks.load(name, folder))
    explainer = AnchorTabularExplainer(["0", "1"], table.columns, table.encode(table.box.train), table.names)
    relations = {"eq": np.equal, "leq": np.less_equal, "geq": np.greater}
    np.random.seed(0)
    answers, seconds = [], 0.0
    for row, frame in zip(table.encode(rows), neighbours, strict=True):
        # These are the two steps of `explain_instance`, which keeps the rule only as rounded text.
        start = time.process_time()
        sampler, conditions = explainer.get_sample_fn(row, lambda array: table.predict(array) >= 0.5)
        found = AnchorBaseBeam.anchor_beam(
            sampler, delta=0.1, epsilon=0.15, batch_size=100, desired_confidence=0.95
        )
        seconds += time.process_time() - start
        bins, holds = explainer.disc.discretize(table.encode(frame)), np.ones(len(frame), dtype=bool)
        for column, relation, value in (conditions[index] for index in found["feature"]):
            holds &= relations[relation](bins[:, column], value)
        answers.append(holds == (table.predict(row[None])[0] >= 0.5))
    return Explained(answers, seconds / len(rows))


def lime(name: str, folder: Path | None, rows: pd.DataFrame, neighbours: list[pd.DataFrame]) -> Explained:
    """LIME's linear model of the probability, on whether a feature is in the row's own quartile or level."""
    from lime.lime_tabular import LimeTabularExplainer

    table = Numeric(tasks.load(name, folder))
    explainer = LimeTabularExplainer(
        table.encode(table.box.train),
        mode="regression",
        categorical_features=list(table.names),
        random_state=0,
    )
    answers, seconds = [], 0.0
    for row, frame in zip(table.encode(rows), neighbours, strict=True):
        start = time.process_time()
        found = explainer.explain_instance(row, table.predict, num_features=LIME_FEATURES)
        seconds += time.process_time() - start
        alike = explainer.discretizer.discretize(table.encode(frame)) == explainer.discretizer.discretize(row)
        terms = sum(weight * alike[:, column] for column, weight in found.local_exp[1])
        answers.append(found.intercept[1] + terms >= 0.5)
    return Explained(answers, seconds / len(rows))


def four_leaf_trees(
    search: pd.DataFrame, decisions: np.ndarray, fresh: pd.DataFrame
) -> tuple[np.ndarray, np.ndarray]:
    """The answers on `fresh` of a plain tree, and of the one whose class weight does best on `search`."""
    both = pd.get_dummies(pd.concat([search, fresh]), dummy_na=True).to_numpy(dtype=np.float32)
    known, unseen = both[: len(search)], both[len(search) :]
    odds = max(1, (~decisions).sum()) / max(1, decisions.sum())
    trees = [
        DecisionTreeClassifier(max_leaf_nodes=4, random_state=0).fit(
            known, decisions, np.where(decisions, odds**power, 1)
        )
        for power in (0, 0.5, 1)
    ]
    tuned = min(trees, key=lambda tree: f1_loss(decisions, tree.predict(known)))
    return trees[0].predict(unseen), tuned.predict(unseen)
