"""MeijerG beside mpmath: `python -m benchmarks.meijer`.

One random function of every order up to p, q = 3 that is not 0. Ours gives the value, the derivative in x and
the derivatives in all parameters, from a new object; mpmath gives the value alone.
"""

import argparse
import time
from collections import defaultdict
from itertools import product

import mpmath
import numpy as np

from governance.meijer import MeijerG

POINTS = 10_000
LOW, HIGH = 0.01, 10.0
ORDERS = [
    (m, n, p, q)
    for m, n, p, q in product(range(4), repeat=4)
    if m <= q and n <= p and (m if p < q else n if p > q else m or (n and (n - p) % 2 == 0))
]


def compare(orders: tuple[int, ...], sample: int, rng: np.random.Generator) -> tuple[float, float, float]:
    """Our CPU seconds, mpmath's, and our largest error as a share of the function's largest value."""
    m, n, p, q = orders
    lists = [part.tolist() for part in np.split(rng.uniform(-2, 2, p + q), [n, p, p + m])]
    x = np.exp(rng.uniform(np.log(LOW), np.log(HIGH), POINTS))

    start = time.process_time()
    function = MeijerG(*lists)
    values = function(x)
    function.derivative(x)
    function.parameter_gradient(x)
    ours = time.process_time() - start

    def by_mpmath(point: float) -> float:
        # Past a singular 1, the other series is the definition; mpmath does not always choose it.
        series = 2 if p == q and (m + n - p) % 2 == 0 and point > 1 else None
        return float(mpmath.meijerg(lists[:2], lists[2:], point, series=series).real)

    expected, seconds = [], []
    for point in x[:sample]:
        start = time.process_time()
        expected.append(by_mpmath(point))
        seconds.append(time.process_time() - start)
    error = np.abs(values[:sample] - expected).max() / np.abs(expected).max()
    return ours, float(np.mean(seconds)) * POINTS, error


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, default=100, help="points on which mpmath is timed")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng, groups = np.random.default_rng(options.seed), defaultdict(list)
    for orders in ORDERS:
        result = compare(orders, options.sample, rng)
        p, q = orders[2:]
        groups["p < q" if p < q else "p > q" if p > q else "p = q"].append(result)
    groups["All"] = [result for results in groups.values() for result in results]
    print("| Orders | Functions | Ours, ms | mpmath, ms | Median ratio | Lowest ratio | Largest error |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, results in groups.items():
        ours, theirs, errors = np.array(results).T
        print(
            f"| {name} | {len(results)} | {np.median(ours) * 1e3:.1f} | {np.median(theirs) * 1e3:,.0f} "
            f"| {np.median(theirs / ours):,.0f} | {(theirs / ours).min():,.0f} | {errors.max():.0e} |"
        )


if __name__ == "__main__":
    main()
