"""What the pages of the replication are made of."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from governance.metamodel import Metamodel

OURS, PEER, TRUTH = "#1f5fa8", "#c2571a", "#bbbbbb"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(str(cell).replace("|", "\\|") for cell in line) + " |" for line in lines
    )


def figure(panels: int, *, height: float = 2.5, **options: object) -> tuple[Figure, list]:
    made = Figure(figsize=(9, height), layout="constrained")
    axes = made.subplots(1, panels, **options)
    for one in axes:
        one.spines[["top", "right"]].set_visible(False)
    return made, list(axes)


def picture(made: Figure, path: Path, description: str) -> str:
    """Save the figure, and give the Markdown that shows it."""
    made.savefig(path, dpi=90, metadata={"Software": None})
    return f"![{description}]({path.name})"


def one_line(metamodel: Metamodel) -> str:
    return " ".join(str(metamodel).removeprefix("prediction = ").split()).replace("prediction = ", "")
