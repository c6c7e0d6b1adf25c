"""The audit's flow, its record and its files. Nothing here knows of MLflow."""

from governance.auditing.comparing import Holder
from governance.auditing.deciding import rejudge, unreproduced
from governance.auditing.files import RECORD_FILE, digest, evidence_files, read_audit, record_text
from governance.auditing.flow import examine, replay
from governance.auditing.record import Audit, AuditedModel, Comparison, EarlierAudit, Record
from governance.auditing.subject import Subject

__all__ = [
    "RECORD_FILE",
    "Audit",
    "AuditedModel",
    "Comparison",
    "EarlierAudit",
    "Holder",
    "Record",
    "Subject",
    "digest",
    "evidence_files",
    "examine",
    "read_audit",
    "record_text",
    "rejudge",
    "replay",
    "unreproduced",
]
