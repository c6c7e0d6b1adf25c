"""The paper's Table 1, by the contour integral and by symbolic reduction."""

from pathlib import Path

import numpy as np
import sympy

from governance.meijer import MeijerG
from reports.pages import table

x = sympy.Symbol("x", positive=True)
HALF = 0.5
ROWS = [  # an, ap, bm, bq; the argument; what the paper says that it equals
    (([2], [2, 2], [], [1]), x, x),
    (([], [], [0], []), x, sympy.exp(-x)),
    (([1, 1], [], [1], [0]), x, sympy.log(1 + x)),
    (([], [], [0], [HALF]), x**2 / 4, sympy.cos(x) / sympy.sqrt(sympy.pi)),
    (([HALF, 1], [], [HALF], [0]), x, 2 * sympy.atan(x)),
    (([HALF, 1], [], [HALF], [0]), x**2, 2 * sympy.atan(x)),
]


def run(out: Path) -> str:
    points, rows = np.linspace(0, 10, 1001), []
    for lists, argument, claimed in ROWS:
        function = MeijerG(*lists)
        found = function(sympy.lambdify(x, argument)(points))
        error = np.abs(found - sympy.lambdify(x, claimed)(points)).max()
        shown = "; ".join(", ".join(map(str, values)) or "–" for values in lists)
        rows.append(
            [shown, f"`{argument}`", f"`{claimed}`", f"`{function.to_sympy(argument)}`", f"{error:.0e}"]
        )
    return f"""
Each function is evaluated by `MeijerG` at 1,001 points from 0 to 10 and compared with the paper's equivalent.

{table(["an; ap; bm; bq", "Argument", "The paper's form", "Our `to_sympy`", "Largest difference"], rows)}

The fifth row is the paper's as printed, and it is a misprint: the argument must be x², as in the sixth.
"""
