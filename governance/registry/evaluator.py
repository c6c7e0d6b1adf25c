"""A plug-in for `mlflow.models.evaluate` that gives the audit's measures as metrics.

It attaches nothing to a model version, so it can never be the ground for a promotion.
"""

from typing import Any

import mlflow
from mlflow.models.evaluation import EvaluationResult, ModelEvaluator

from governance.errors import InputError, closest

SETTINGS = ("enabled", "policy", "seed")
PREFIX = "governance_"
OUTCOME = "__outcome__"  # the column for labels that came without a name


class Evaluator(ModelEvaluator):
    name = "governance"

    @classmethod
    def can_evaluate(cls, *, model_type: str, evaluator_config: dict[str, Any], **_: Any) -> bool:
        """MLflow offers every call to every installed evaluator, so this one waits to be asked."""
        return evaluator_config.get("enabled") is True and model_type in ("classifier", "regressor")

    def evaluate(
        self, *, dataset: Any, run_id: str, evaluator_config: dict[str, Any], model: Any = None, **_: Any
    ) -> EvaluationResult:
        # MLflow imports this module whenever it starts, so the rest waits until here.
        import pandas as pd

        from governance.auditing import examine
        from governance.gate import load_policy
        from governance.registry.subjects import columns_beside, load_under, subject_of
        from governance.registry.versions import Version

        for key in evaluator_config.keys() - set(SETTINGS):
            raise InputError(f"The governance evaluator has no setting {key!r}.{closest(key, SETTINGS)}")
        policy = load_policy(evaluator_config.get("policy"))
        rows, target = pd.DataFrame(dataset.features_data), None
        if dataset.has_targets:
            target = dataset.targets_name or OUTCOME
            rows = rows.assign(**{target: dataset.labels_data})
        with load_under(Version("evaluated", 0, None, None, _location(model)), policy) as loaded:
            subject = subject_of(
                loaded, loaded.read(rows, beside=columns_beside(target, policy)), target, policy
            )
            audit = examine(subject, policy, seed=evaluator_config.get("seed", 0))
        figures = audit.figures() | {"pass": float(audit.verdict == "pass")}
        metrics = {PREFIX + name: figure for name, figure in figures.items()}
        mlflow.log_metrics(metrics, run_id=run_id)
        mlflow.log_text(audit.equation.to_text(), f"{PREFIX}equation.txt", run_id=run_id)
        return EvaluationResult(metrics, {}, run_id)


def _location(model: Any) -> str:
    described = getattr(model, "metadata", None)
    if model_id := getattr(described, "model_id", None):
        return f"models:/{model_id}"
    if described is not None and described.run_id and described.artifact_path:
        return f"runs:/{described.run_id}/{described.artifact_path}"
    raise InputError("The governance evaluator needs a logged model. Log the model, and give its URI.")
