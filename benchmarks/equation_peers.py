"""What we are measured against: other ways to fit the model's output on its training rows."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import sympy
from scipy.special import expit, logit

from benchmarks.tasks import Benchmark, encoder
from governance.tabular import Predict

ROWS = 6000
OPERON_SECONDS = 30
OPERON_ROWS = 2500  # more generations on fewer rows served it better
OPERON_LENGTH = 45  # in its own nodes, which comes to 60 to 90 of SymPy's
OPERON_SETTINGS: dict[str, dict[str, Any]] = {
    "piecewise": {"allowed_symbols": "add,sub,mul,fmin,fmax,tanh,constant,variable"},
    "piecewise, tuned constants": {
        "allowed_symbols": "add,sub,mul,fmin,fmax,tanh,constant,variable",
        "optimizer_iterations": 2,
        "local_search_probability": 0.5,
    },
    "smooth, tuned constants": {
        "allowed_symbols": "add,sub,mul,aq,exp,tanh,sin,constant,variable",
        "optimizer_iterations": 2,
        "local_search_probability": 0.5,
    },
}


@dataclass(frozen=True)
class Fitted:
    predict: Predict
    size: int | None  # None where there is no equation
    seconds: float  # of CPU
    setting: str = ""
    leading: tuple[str, ...] = ()  # the most important features, where they are compared


@dataclass(frozen=True)
class Encoded:
    """Standardised one-hot rows, and the model's output on them, standardised too."""

    encode: Callable[[pd.DataFrame], np.ndarray]
    x: np.ndarray
    y: np.ndarray
    mean: float
    spread: float

    @classmethod
    def of(cls, benchmark: Benchmark) -> "Encoded":
        rows = benchmark.train.head(ROWS)
        encode, y = encoder(rows).fit(rows).transform, benchmark.predict(rows)
        return cls(encode, encode(rows), (y - y.mean()) / y.std(), y.mean(), y.std())

    def on_rows(self, predict: Callable[[np.ndarray], np.ndarray]) -> Predict:
        return lambda rows: self.mean + self.spread * predict(self.encode(rows))


def nodes(expression: sympy.Basic) -> int:
    return sum(1 for _ in sympy.preorder_traversal(expression))


def _timed(estimator: Any, x: Any, y: np.ndarray) -> float:
    start = time.process_time()
    estimator.fit(x, y)
    return time.process_time() - start


def operon(benchmark: Benchmark) -> Iterator[Fitted]:
    """The whole size-against-fit front of each setting. Scaling its inputs costs it no nodes."""
    from pyoperon.sklearn import SymbolicRegressor

    data = Encoded.of(benchmark)
    x, y = np.asfortranarray(data.x[:OPERON_ROWS]), data.y[:OPERON_ROWS]
    for name, setting in OPERON_SETTINGS.items():
        search = SymbolicRegressor(
            objectives=["r2", "length"],
            max_length=OPERON_LENGTH,
            max_depth=12,
            population_size=500,
            tournament_size=3,
            generations=40,
            max_evaluations=10**12,
            random_state=0,
            **setting,
        )
        # Its own time limit is on the wall clock, so a pilot run turns CPU seconds into generations. Later
        # generations cost more than the pilot's, so it gets about half as long again.
        search.generations = round(search.generations * OPERON_SECONDS / _timed(search, x, y))
        seconds = _timed(search, x, y)
        for solution in search.pareto_front_:
            tree = solution["tree"]
            text = search.get_model_string(tree, 12).replace("^", "**")
            size = nodes(sympy.sympify(text, locals={"max": _lazy(sympy.Max), "min": _lazy(sympy.Min)}))
            predict = data.on_rows(lambda x, tree=tree, search=search: search.evaluate_model(tree, x))
            yield Fitted(predict, size, seconds, name)


def _lazy(function: Any) -> Callable[..., sympy.Basic]:
    """SymPy takes minutes to compare the arguments of nested extremes."""
    return lambda *arguments: function(*arguments, evaluate=False)


def gplearn(benchmark: Benchmark) -> Iterator[Fitted]:
    from gplearn.genetic import SymbolicRegressor

    data = Encoded.of(benchmark)
    search = SymbolicRegressor(
        population_size=500,
        generations=20,
        function_set=("add", "sub", "mul", "max", "min"),
        metric="mse",
        parsimony_coefficient=0.0005,
        random_state=0,
    )
    seconds = _timed(search, data.x[:OPERON_ROWS], data.y[:OPERON_ROWS])
    names = {"add": sympy.Add, "sub": lambda a, b: a - b, "mul": sympy.Mul}
    names |= {"max": _lazy(sympy.Max), "min": _lazy(sympy.Min)}
    yield Fitted(
        data.on_rows(search.predict), nodes(sympy.sympify(str(search._program), locals=names)), seconds
    )


def linear(benchmark: Benchmark) -> Iterator[Fitted]:
    """Ridge regression on the output and, for a probability, on its logit."""
    from sklearn.linear_model import Ridge

    data = Encoded.of(benchmark)
    size = 2 + 3 * data.x.shape[1]
    plain, linked = Ridge(), Ridge()
    yield Fitted(data.on_rows(plain.predict), size, _timed(plain, data.x, data.y))
    if benchmark.task == "binary":
        seconds = _timed(linked, data.x, logit((data.mean + data.spread * data.y).clip(1e-4, 1 - 1e-4)))
        yield Fitted(lambda rows: expit(linked.predict(data.encode(rows))), size, seconds, "logit")


def tree(benchmark: Benchmark) -> Iterator[Fitted]:
    """Twenty leaves: a node for each leaf and three for each test make 77."""
    from sklearn.tree import DecisionTreeRegressor

    data = Encoded.of(benchmark)
    model = DecisionTreeRegressor(max_leaf_nodes=20, random_state=0)
    seconds = _timed(model, data.x, data.y)
    yield Fitted(data.on_rows(model.predict), 4 * int(model.get_n_leaves()) - 3, seconds)


def ebm(benchmark: Benchmark) -> Iterator[Fitted]:
    """An explainable boosting machine, with one bag. It is a set of look-up tables and no equation."""
    from interpret.glassbox import ExplainableBoostingRegressor

    rows = benchmark.train.head(ROWS)
    model = ExplainableBoostingRegressor(
        interactions=20, outer_bags=1, max_rounds=1000, learning_rate=0.1, n_jobs=1, random_state=0
    )
    yield Fitted(model.predict, None, _timed(model, rows, benchmark.predict(rows)))


PEERS = {"operon": operon, "gplearn": gplearn, "linear": linear, "tree": tree, "ebm": ebm}
