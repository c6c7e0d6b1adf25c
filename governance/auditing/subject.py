"""What an audit examines."""

from dataclasses import dataclass

from governance.auditing.record import AuditedModel
from governance.tabular import BlackBox, Rows
from governance.tabular.signature import Input


@dataclass(frozen=True)
class Subject:
    """A loaded model, and rows that it accepts."""

    model: AuditedModel
    box: BlackBox
    rows: Rows
    signature: tuple[Input, ...]
    data_name: str
    data_columns: tuple[str, ...]  # all of the file's, whether the model takes them or not
    total_rows: int  # in the file; `rows` may be a sample
    target: str | None
    notes: tuple[str, ...]
    cut_off: float | None = None  # where a binary model itself decides, if that is not 0.5
