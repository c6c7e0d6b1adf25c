"""The audit, from a model and rows to a verdict."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version

import pandas as pd

from governance import __version__, gate
from governance.auditing.budget import Budget
from governance.auditing.comparing import Holder, compare
from governance.auditing.files import digest
from governance.auditing.record import Audit, AuditedData
from governance.auditing.sampling import rows_to_explain
from governance.auditing.subject import Subject
from governance.auditing.views import make_views
from governance.gate import CutOff, Measures, Observations, Policy
from governance.metamodel import Metamodel, fit_metamodel
from governance.programs import Program, induce_programs, rescore
from governance.stages import Stages, logged
from governance.tabular import BlackBox, Split, describe, split, summarise

LIBRARIES = ("mlflow", "great-expectations", "numpy", "scipy", "pandas", "scikit-learn")
IMPORTANCE_ROWS = 1000


def examine(
    subject: Subject, policy: Policy, *, seed: int, holder: Holder | None = None, stage: Stages = logged
) -> Audit:
    """Fit on one side of the rows, and judge on the other. Nothing is written."""
    box, budget = subject.box, Budget.of(policy)
    with stage("Checking the data"):
        parts = split(subject.rows)
        gate.check_policy(policy, box, subject.rows, columns=subject.data_columns)
        data_suite = gate.check_data(subject.rows, subject.signature, policy)
        fitting = parts.fitting.inputs
        schema = describe(fitting)
        cut_off = _cut_off(subject, fitting.head(budget.cut_off), policy)
    with stage("Fitting the equation") as progress:
        equation = fit_metamodel(
            box.predict,
            fitting,
            task=box.task,
            classes=box.classes,
            schema=schema,
            max_size=policy.max_size,
            space=policy.space,
            seed=seed,
            max_calls=budget.equation,
            progress=progress,
        )
    seen, programs, measures = _measure(box, equation, parts, cut_off, policy, seed, stage)
    judgement = gate.judge(measures, policy, data_suite)
    with stage("Summarising"):
        sample = fitting.head(IMPORTANCE_ROWS)
        return Audit(
            verdict=judgement.verdict,
            checks=judgement.checks,
            created=datetime.now(UTC).replace(microsecond=0),
            model=subject.model,
            data=AuditedData(
                subject.data_name, subject.total_rows, len(fitting), len(parts.held_out), subject.target
            ),
            data_hash=parts.digest,
            policy=policy,
            policy_hash=digest(policy.model_dump_json()),
            seed=seed,
            notes=subject.notes,
            libraries={"mlflow-governance": __version__} | {name: version(name) for name in LIBRARIES},
            equation=equation,
            equation_size=equation.size,
            importances=equation.importances(sample).sort_values(ascending=False, kind="stable").to_dict(),
            programs=tuple(programs),
            measures=measures,
            data_suite=data_suite,
            fidelity_suite=judgement.suite,
            comparison=compare(holder, box, equation, parts, cut_off, budget.cut_off) if holder else None,
            marginals=summarise(fitting, schema),
            views=make_views(box, equation, seen, fitting, measures, seed=seed, max_calls=budget.views),
        )


def replay(audit: Audit, subject: Subject, *, stage: Stages = logged) -> Audit:
    """The audit with its stored equation measured again, on these rows. It is not judged again yet.

    On the same rows the stored programs are scored again. Other rows need programs of their own. The split
    goes by content, so no row that the equation was fitted on is held out now.
    """
    parts = split(subject.rows)
    gate.check_policy(audit.policy, subject.box, subject.rows, columns=subject.data_columns)
    data_suite = gate.check_data(subject.rows, subject.signature, audit.policy)
    stored, cut_off = audit.programs if parts.digest == audit.data_hash else None, audit.measures.cut_off
    _, programs, measures = _measure(
        subject.box, audit.equation, parts, cut_off, audit.policy, audit.seed, stage, stored
    )
    return replace(
        audit, data_hash=parts.digest, data_suite=data_suite, programs=tuple(programs), measures=measures
    )


def _cut_off(subject: Subject, fitting: pd.DataFrame, policy: Policy) -> CutOff:
    if subject.cut_off is not None and "decision_threshold" not in policy.named:
        return CutOff(subject.cut_off, "where the model itself serves its positive class")
    return gate.choose_cut_off(subject.box, subject.box(fitting), policy)


def _measure(
    box: BlackBox,
    equation: Metamodel,
    parts: Split,
    cut_off: CutOff,
    policy: Policy,
    seed: int,
    stage: Stages,
    stored: Sequence[Program] | None = None,
) -> tuple[Observations, list[Program], Measures]:
    """The only step that sees the held-out rows before the verdict."""
    budget, schema = Budget.of(policy), equation.schema
    with stage("Probing the model"):
        seen = gate.observe(
            box,
            equation.predict,
            schema,
            parts.held_out,
            policy,
            seed=seed,
            max_calls=budget.measures,
            fitting=parts.fitting,
        )
    with stage("Explaining rows with programs") as progress:
        explain = induce_programs if stored is None else partial(rescore, stored)
        programs = explain(
            box.predict,
            rows_to_explain(seen.real.frame, seen.real.model, box.task, cut_off, policy.programs, seed),
            reference=parts.fitting.inputs,
            task=box.task,
            classes=box.classes,
            schema=schema,
            cut_off=cut_off.value,
            seed=seed,
            max_calls=budget.programs,
            progress=progress,
        )
    with stage("Measuring fidelity"):
        local_scores = [program.scores.balanced_accuracy for program in programs]
        return seen, programs, gate.measure(seen, local_scores, cut_off)
