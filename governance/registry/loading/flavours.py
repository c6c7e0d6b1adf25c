"""A loaded model: what its flavour knows of it, and the two ways to call it.

This file also runs in the model's own environment. So it imports nothing of ours, keeps to Python
3.8, and deals in built-in types, arrays and frames.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

LIBRARIES = ("sklearn", "xgboost", "lightgbm")
PLAIN_LOADERS = ("mlflow.sklearn", "mlflow.xgboost", "mlflow.lightgbm")
OBJECTIVES = {
    "binary": ("binary:logistic", "binary:hinge", "binary", "cross_entropy", "xentropy"),
    "multiclass": ("multi:softprob", "multi:softmax", "multiclass", "multiclassova"),
}


class Loaded:
    def __init__(self, path: str) -> None:
        import mlflow.pyfunc

        self.pyfunc = mlflow.pyfunc.load_model(path, suppress_warnings=True)
        try:
            self.raw = self.pyfunc.get_raw_model()
        except (NotImplementedError, AttributeError):  # before MLflow 2.16 only the wrapper's fields have it
            fields = ("sklearn_model", "xgb_model", "lgb_model")
            wrapper = self.pyfunc._model_impl
            self.raw = next((getattr(wrapper, name) for name in fields if hasattr(wrapper, name)), None)

    def facts(self) -> dict[str, Any]:
        """The fields of `runners.Facts`, as far as this model tells them."""
        raw, facts = self.raw, {}
        first = _first_step(raw)
        if _is(first, "xgboost") or _is(first, "lightgbm"):
            facts = _booster_facts(first)
        elif hasattr(raw, "n_features_in_"):
            names = _plain(getattr(raw, "feature_names_in_", ()))
            facts = {"names": names, "width": int(raw.n_features_in_), "levels": dict(_levels(raw, names))}
            facts["passed_categories"] = dict(_passed_categories(raw))
        example = getattr(self.pyfunc, "input_example", None)
        if isinstance(example, np.ndarray) and example.ndim == 2 and example.dtype.kind in "iuf":
            facts["typical"] = _plain(np.median(example, axis=0))
        if _is(first, "sklearn", "StandardScaler") and first.mean_ is not None:
            facts["typical"] = _plain(first.mean_)
        if raw is None:
            return facts
        classes = getattr(raw, "classes_", None)
        if classes is not None and all(np.ndim(name) == 0 for name in classes):
            facts.update(classes=_plain(classes), task="binary" if len(classes) == 2 else "multiclass")
            facts["has_probabilities"] = hasattr(raw, "predict_proba")
        elif _is_regressor(raw):
            facts["task"] = "regression"
        loader = self.pyfunc.metadata.flavors["python_function"]["loader_module"]
        facts["own_loader"] = loader not in PLAIN_LOADERS
        facts["own_class"] = type(_last_step(raw)).__module__.split(".")[0] not in LIBRARIES
        return facts

    def call(self, method: str, data: pd.DataFrame | np.ndarray) -> pd.DataFrame:
        """The answer of `served`, `raw` or `probabilities`. Columns that have no name are numbered."""
        if method == "served":
            answer = self.pyfunc.predict(_records(data) if self._takes_records() else data)
        elif method == "probabilities":
            answer = self.raw.predict_proba(data)
        elif _is(self.raw, "xgboost", "Booster"):
            import xgboost

            answer = self.raw.predict(xgboost.DMatrix(data, enable_categorical=True))
        else:
            answer = self.raw.predict(data)
        if isinstance(answer, dict):
            answer = {name: np.asarray(values).reshape(len(data), -1) for name, values in answer.items()}
            return pd.concat([_named(name, values) for name, values in answer.items()], axis=1)
        if isinstance(answer, list) and answer and hasattr(answer[0], "model_dump"):
            answer = [record.model_dump() for record in answer]
        if isinstance(answer, pd.Series) and len(answer) and np.ndim(answer.iloc[0]):
            answer = answer.tolist()
        return pd.DataFrame(answer).reset_index(drop=True).infer_objects()

    def _takes_records(self) -> bool:
        """Whether its type hint is a list of pydantic models."""
        schema = self.pyfunc.metadata.get_input_schema()
        return schema is not None and hasattr(schema.inputs[0].type, "properties")


def _records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def _named(name: str, values: np.ndarray) -> pd.DataFrame:
    frame = pd.DataFrame(values)
    return frame.add_prefix(f"{name}_") if values.shape[1] > 1 else frame.set_axis([name], axis=1)


def _is(model: object, library: str, name: str = "") -> bool:
    """`isinstance` that does not import the library."""
    return any(
        kind.__module__.split(".")[0] == library and name in ("", kind.__name__)
        for kind in type(model).__mro__
    )


def _is_regressor(model: object) -> bool:
    if not _is(model, "sklearn"):
        return False
    from sklearn.base import is_regressor

    return is_regressor(model)


def _plain(values: Any) -> tuple[Any, ...]:
    return tuple(value.item() if isinstance(value, np.generic) else value for value in values)


def _inside(model: Any) -> Any:
    """The estimator that a search, a calibration or the like hands its inputs to unchanged."""
    if _is(model, "sklearn", "CalibratedClassifierCV"):
        return _inside(getattr(model.calibrated_classifiers_[0], "estimator", None))
    for kind, field in (
        ("BaseSearchCV", "best_estimator_"),
        ("TransformedTargetRegressor", "regressor_"),
        ("BaseThresholdClassifier", "estimator_"),
        ("FrozenEstimator", "estimator"),
    ):
        if _is(model, "sklearn", kind) and hasattr(model, field):
            return _inside(getattr(model, field))
    return model


def _first_step(model: Any) -> Any:
    model = _inside(model)
    return _first_step(model.steps[0][1]) if _is(model, "sklearn", "Pipeline") else model


def _last_step(model: Any) -> Any:
    return _last_step(model.steps[-1][1]) if type(model).__module__ == "sklearn.pipeline" else model


def _levels(step: Any, names: tuple[str, ...]) -> Iterator[tuple[str, tuple[Any, ...]]]:
    """The training levels of each input that reaches one of scikit-learn's encoders unchanged."""
    step = _inside(step)
    if _is(step, "sklearn", "Pipeline"):
        others = (each for _, each in step.steps if not _is(each, "sklearn", "SimpleImputer"))
        yield from _levels(next(others, None), names)
    elif _is(step, "sklearn", "ColumnTransformer"):
        for _, each, _ in step.transformers_:
            yield from _levels(each, _plain(getattr(each, "feature_names_in_", ())))
    elif _is(step, "sklearn", "_BaseEncoder") and len(getattr(step, "categories_", ())) == len(names):
        yield from ((name, _plain(step.categories_[place])) for place, name in enumerate(names))


def _passed_categories(model: Any) -> Iterator[tuple[str, tuple[Any, ...]]]:
    """The training levels of each category column that a ColumnTransformer passes on to a booster."""
    steps = [step for _, step in getattr(_inside(model), "steps", ())]
    if len(steps) != 2 or not _is(steps[0], "sklearn", "ColumnTransformer"):
        return
    facts = _booster_facts(_inside(steps[1]))
    places, levels = facts.get("category_places", ()), facts.get("category_levels", ())
    for label, step, _ in steps[0].transformers_:
        if _is(step, "sklearn", "FunctionTransformer") and step.func is None and len(places) == len(levels):
            for place, name in enumerate(
                getattr(step, "feature_names_in_", ()), steps[0].output_indices_[label].start
            ):
                if place in places:
                    yield name, levels[places.index(place)]


def _booster_facts(model: Any) -> dict[str, Any]:
    if _is(model, "xgboost"):
        return _xgboost_facts(model.get_booster() if hasattr(model, "get_booster") else model)
    return _lightgbm_facts(getattr(model, "booster_", model)) if _is(model, "lightgbm") else {}


def _task(objective: str) -> str:
    return next((task for task, names in OBJECTIVES.items() if objective in names), "regression")


def _xgboost_facts(booster: Any) -> dict[str, Any]:
    learner = json.loads(booster.save_config())["learner"]
    places = tuple(place for place, kind in enumerate(booster.feature_types or ()) if kind == "c")
    stored: list[tuple[str, Any]] = []
    if places and hasattr(booster, "get_categories"):  # from XGBoost 3.1
        categories = booster.get_categories(export_to_arrow=True)
        stored = [] if categories.empty() else categories.to_arrow()
    task = _task(learner["objective"]["name"])
    count = {"regression": 0, "binary": 2, "multiclass": int(learner["learner_model_param"]["num_class"])}[
        task
    ]
    return {
        "names": tuple(booster.feature_names or ()),
        "width": booster.num_features(),
        "category_places": places,
        "category_levels": tuple(tuple(levels.to_pylist()) for _, levels in stored if levels is not None),
        "task": None if learner["objective"]["name"] == "reg:logistic" else task,
        "classes": tuple(range(count)),
    }


def _lightgbm_facts(booster: Any) -> dict[str, Any]:
    model = booster.dump_model(num_iteration=1)
    names, stored = tuple(model["feature_names"]), tuple(map(_plain, booster.pandas_categorical or ()))
    declared = booster.params.get("categorical_feature") or booster.params.get("categorical_column") or ()
    task = _task(model["objective"].split()[0]) if "objective" in model else None
    count = {"binary": 2, "multiclass": model["num_class"]}.get(task or "", 0)
    return {
        "names": () if names[0] == "Column_0" else names,
        "width": len(names),
        "spaces_lost": True,
        # Columns that were declared categorical but held numbers are passed as numbers.
        "category_places": tuple(sorted(place for place in declared if isinstance(place, int)))
        if stored
        else (),
        "category_levels": stored,
        "task": task,
        "classes": tuple(range(count)),
    }
