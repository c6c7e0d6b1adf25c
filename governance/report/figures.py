"""Which charts an audit gets. Importing this imports matplotlib."""

from dataclasses import dataclass

from markupsafe import Markup

from governance.auditing.record import Audit
from governance.auditing.views import Curve
from governance.report import charts


@dataclass(frozen=True)
class Figures:
    """A chart that the views cannot support is empty."""

    effects: list[tuple[Curve, Markup]]
    agreement: str
    disagreement: str
    roc_decisions: str
    roc_labels: str
    sizes: str


def draw(audit: Audit) -> Figures:
    views = audit.views
    points = [point for curve in views.curves for point in (*curve.points, curve.missing) if point]
    outputs = [output for point in points for output in (point.model, point.equation)]
    fits = [fit for fit in views.sizes if fit.held_out.value is not None]
    traced = "decision_agreement" if audit.model.labels_only else "r2"
    threshold = next((check.threshold for check in audit.checks if check.name == traced), None)
    linear = views.linear.held_out.value if views.linear else None

    like_with_like = sorted(views.curves, key=lambda curve: curve.kind == "category")  # for even rows

    def roc(truth: str) -> str:
        curves = [curve for curve in views.rocs if curve.truth == truth]
        return charts.roc(curves) if curves else ""

    with charts.house_style():
        return Figures(
            effects=[(curve, charts.effect(curve, (min(outputs), max(outputs)))) for curve in like_with_like],
            agreement=charts.agreement(views.bands) if views.bands else "",
            disagreement=charts.disagreement(views.bands, audit.measures.cut_off.value)
            if views.bands
            else "",
            roc_decisions=roc("decisions"),
            roc_labels=roc("labels"),
            sizes=charts.sizes(fits, linear, threshold) if fits else "",
        )
