"""What users call. The command and the MLflow Project are thin doors to these functions."""

from governance.api.audits import audit, audit_many
from governance.api.decisions import NotPassed, Promotion, promote, verify
from governance.api.explanations import explain, explain_batches

__all__ = ["NotPassed", "Promotion", "audit", "audit_many", "explain", "explain_batches", "promote", "verify"]
