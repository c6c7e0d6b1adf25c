import mlflow
import pytest
from mlflow.models import MetricThreshold
from mlflow.models.evaluation.base import resolve_evaluators_and_configs
from mlflow.models.evaluation.validation import ModelValidationFailedException

from tests.lending import QUICK


def test_the_metrics_work_with_thresholds(logged, table, examined):
    result = mlflow.models.evaluate(
        logged.model_uri,
        table,
        targets="default",
        model_type="classifier",
        evaluators="governance",
        evaluator_config={"enabled": True, "policy": QUICK},
    )
    assert result.metrics["governance_r2_low"] == examined["pass"].checks[0].low

    at_least = {"governance_pass": 1, "governance_r2_low": 0.9}
    mlflow.validate_evaluation_results(
        {name: MetricThreshold(value, greater_is_better=True) for name, value in at_least.items()}, result
    )
    with pytest.raises(ModelValidationFailedException):
        too_much = MetricThreshold(0.9999, greater_is_better=True)
        mlflow.validate_evaluation_results({"governance_local_fidelity_low": too_much}, result)


def test_it_runs_only_when_asked():
    def chosen(config):
        return {one.name for one in resolve_evaluators_and_configs(None, config, "classifier")}

    assert "governance" not in chosen(None)
    assert "governance" in chosen({"governance": {"enabled": True}})
