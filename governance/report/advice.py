"""What to do about a verdict that is not a pass, as far as the evidence can say."""

import math
from collections.abc import Iterator
from statistics import linear_regression

from governance.auditing.record import Audit
from governance.gate import Check, shortfall
from governance.report.checks import describe_check, part_of, worst_first
from governance.report.numbers import fixed, number, percent
from governance.report.wording import count, in_prose, listed
from governance.tabular import significant

ON_PROBES = ("probe_r2", "probe_agreement")
BY_SIZE = ("r2", "decision_agreement", *ON_PROBES)  # the measures that the views trace along the sizes
NOT_OF_THE_EQUATION = ("local_fidelity", "forbidden_features", "data_suite", "max_size", "evidence")
MAX_GROWTH = 4  # a trend is not trusted further than this multiple of the present size
MAX_SIZE = 2000
FULL = 0.8  # an equation below this share of its budget stopped growing by itself


def next_steps(audit: Audit) -> list[str]:
    """Steps in plain text, the most decisive first. A pass needs none."""
    missed = worst_first(check for check in audit.checks if check.outcome in ("fail", "inconclusive"))
    failed = [check for check in missed if check.outcome == "fail"]
    unsettled = [check for check in missed if check.outcome == "inconclusive"]
    of_equation = [check for check in missed if check.measure not in NOT_OF_THE_EQUATION and _misses(check)]
    steps = [*_outside_equation(audit, failed)]
    if not failed:  # more evidence cannot undo a fail
        steps += _more_evidence(audit, unsettled)
    if of_equation:
        steps += _unseen_rows(audit, of_equation)
        steps += [*_larger_size(audit, of_equation), *_where_error_lies(audit, of_equation)]
    return steps


def _misses(check: Check) -> bool:
    """Whether the value itself is on the wrong side, so that more rows alone are unlikely to bring a pass."""
    if check.value is None or check.threshold is None or None in (check.low, check.high):
        return check.outcome == "fail"
    return check.value <= check.threshold if check.direction == "at least" else check.value >= check.threshold


def _outside_equation(audit: Audit, failed: list[Check]) -> Iterator[str]:
    if forbidden := [part_of(check) for check in failed if check.measure == "forbidden_features"]:
        yield (
            f"Train the model again without {listed(forbidden)}. The model itself responds to "
            f"{'it' if len(forbidden) == 1 else 'them'}, so no other equation or data can pass."
        )
    for failure in audit.data_suite.failures[:3]:
        detail = f" ({failure.detail})" if failure.detail else ""
        yield f"Mend the data, which fails an expectation: {failure.description}{detail}."
    if any(check.measure == "local_fidelity" for check in failed):
        yield (
            "Train a smoother model, or one with fewer features. Short programs do not follow this one "
            "closely enough near single rows, and a larger equation does not change that."
        )


def _more_evidence(audit: Audit, unsettled: list[Check]) -> Iterator[str]:
    found = [(check, shortfall(check, audit.measures)) for check in unsettled]
    for unit in ("rows", "programs"):
        needs = [(need, check) for check, need in found if need and need.unit == unit]
        if not needs:
            continue
        # One check that is heading for a fail decides the verdict. Otherwise all must pass.
        failing = [pair for pair in needs if pair[0].likely == "fail"]
        need, check = (min if failing else max)(failing or needs, key=lambda pair: pair[0].more)
        stays = f"{_title(check)} stays at {describe_check(check).value}"
        more = f"about {need.more:,} more {unit}"
        if failing:
            yield f"Do not count on more {unit} alone: if {stays}, {more} would make it a fail."
        else:
            rest = ", and so would the other inconclusive checks" if 1 < len(needs) == len(unsettled) else ""
            where = " (the policy's key programs)" if unit == "programs" else ""
            yield f"Audit with {more}{where}. If {stays}, it would then pass{rest}."
    stuck = [check for check, need in found if need is None]
    if blank := [check for check in stuck if check.value is None]:
        others = f" and {count(len(blank) - 1, 'other check')}" if blank[1:] else ""
        why = f" ({blank[0].note})" if blank[0].note else ""
        yield f"Audit on data in which {_title(blank[0])}{others} can be measured{why}."
    if close := [_title(check) for check in stuck if check.value is not None]:
        yield (
            f"Widen the margin of {listed(close, most=3)} with a closer explanation or a simpler model: "
            "more evidence, up to the most that an audit takes, is unlikely to be enough."
        )


def _title(check: Check) -> str:
    return in_prose(describe_check(check).title)


def _unseen_rows(audit: Audit, missed: list[Check]) -> Iterator[str]:
    if not (accuracy := audit.measures.accuracy) or not any(check.measure == "auc_gap" for check in missed):
        return
    if (accuracy.model.low or 0) > max(0.5, accuracy.equation.value or 0):
        yield (
            "If the model was trained on these rows, audit on others. Its AUC of "
            f"{fixed(accuracy.model.value)}, against the equation's {fixed(accuracy.equation.value)}, "
            "may come from having seen their labels."
        )


def _larger_size(audit: Audit, missed: list[Check]) -> Iterator[str]:
    size, budget = audit.equation_size, audit.policy.max_size
    if size < FULL * budget:
        wider = (
            ""
            if audit.policy.space == "analytic"
            else " Try a wider space in the policy, or a simpler model."
        )
        yield f"A larger size is unlikely to help: the search stopped at {size} of {budget} nodes.{wider}"
        return
    traced = [check for check in missed if check.name in BY_SIZE and check.low is not None]
    if not traced:
        if budget < MAX_SIZE:
            yield f"Try a max_size of {min(MAX_SIZE, 2 * budget)}: the equation has used its {budget} nodes."
        return
    needed, check = max(((size_needed(audit, check), check) for check in traced), key=lambda pair: pair[0])
    if needed <= (furthest := min(MAX_SIZE, MAX_GROWTH * size)):
        yield (
            f"Raise max_size to about {max(needed, budget + 10):.0f}. If fidelity keeps growing as it does "
            f"up to {size} nodes, {_title(check)} clears its threshold there; that is an extrapolation."
        )
    else:
        yield (
            f"A larger size is unlikely to be enough: on its trend up to {size} nodes, {_title(check)} "
            f"does not clear its threshold by {furthest:,} nodes."
        )


def size_needed(audit: Audit, check: Check) -> float:
    """Where the interval would clear the threshold, if 1 − fidelity keeps falling as a power of the size."""
    assert check.value is not None and check.low is not None and check.threshold is not None
    points = [
        (math.log(fit.size), math.log(1 - value))
        for fit in audit.views.sizes[-3:]
        if (value := (fit.probes if check.measure in ON_PROBES else fit.held_out).value) is not None
        and value < 1
    ]
    if len({size for size, _ in points}) < 2 or check.threshold >= 1:
        return math.inf
    slope = linear_regression([size for size, _ in points], [left for _, left in points]).slope
    growth = math.log((1 - check.threshold) / (1 - check.low)) / slope if slope < 0 else math.inf
    return significant(audit.equation_size * math.exp(growth) * 1.05, 2) if growth < 10 else math.inf


def _where_error_lies(audit: Audit, missed: list[Check]) -> Iterator[str]:
    overall = {check.measure for check in missed if not part_of(check)}
    if groups := [part_of(check) for check in missed if check.measure not in overall]:
        yield f"Do not rely on the equation for {listed(groups, 'or', most=4)}, where it falls short."
    main = [one for one in audit.views.error_sources[:3] if one.weight >= 0.1]
    if main:
        named = listed(f"{one.features[0]} ({percent(one.weight)})" for one in main)
        step = f"Look at how the model uses {named}"
        step += ": the error depends most on " + ("it." if len(main) == 1 else "these.")
        if unused := [one.features[0] for one in main if one.features[0] not in audit.equation.features]:
            step += f" The equation leaves out {listed(unused)}."
        yield step
    elif worst := audit.measures.worst_slice:
        yield (
            f"Look at the rows with {worst.description}. The typical error there is {number(worst.rmse, 2)}, "
            f"against {number(worst.overall_rmse, 2)} overall."
        )
