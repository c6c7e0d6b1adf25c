"""The paper's peer: symbolic regression by genetic programming, with gplearn."""

import numpy as np
import pandas as pd
from gplearn.genetic import SymbolicRegressor

POPULATION, GENERATIONS = 500, 20
ARITHMETIC = ("add", "sub", "mul", "div")
SETTINGS = f"{GENERATIONS} generations of {POPULATION} programs, squared error, one run"


def evolve(
    rows: pd.DataFrame, outputs: np.ndarray, functions: tuple[str, ...] = ARITHMETIC
) -> SymbolicRegressor:
    """By default with gplearn's own functions, which are all that the paper's results for it use."""
    search = SymbolicRegressor(
        population_size=POPULATION,
        generations=GENERATIONS,
        function_set=functions,
        metric="mse",
        parsimony_coefficient=5e-4 * float(np.var(outputs)),  # its default would outweigh a small function
        random_state=0,
    )
    return search.fit(rows.to_numpy(), outputs)
