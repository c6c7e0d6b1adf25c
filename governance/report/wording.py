"""Small pieces of English that every part of the report shares."""

from collections.abc import Iterable

from governance.auditing.record import AuditedModel


def count(how_many: int, noun: str) -> str:
    return f"{how_many:,} {noun}{'' if how_many == 1 else 's'}"


def listed(items: Iterable[object], word: str = "and", *, most: int = 6) -> str:
    """Such as "a, b and c", or past `most` items, "a, b and 7 others"."""
    texts = [str(item) for item in items]
    if len(texts) > most:
        texts[most - 1 :] = [f"{len(texts) - most + 1:,} others"]
    return f" {word} ".join(filter(None, (", ".join(texts[:-1]), *texts[-1:])))


def in_prose(title: str) -> str:
    """A title as it reads inside a sentence: "local fidelity", but "AUC gap"."""
    return title[0].lower() + title[1:] if title[1:2].islower() else title


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def output_name(model: AuditedModel, index: int = 0) -> str:
    """What the model's output is; of several classes, that for class `index`."""
    if model.task == "regression":
        return "prediction"
    if not model.classes:
        return "probability"
    label = model.classes[index if model.task == "multiclass" else -1]
    return f"probability of {label}" if isinstance(label, str) else f"probability of class {label}"
