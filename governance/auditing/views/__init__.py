"""Aggregates of an audit's rows, for the report to draw once the rows are gone."""

from governance.auditing.views.making import make_views
from governance.auditing.views.records import Band, Curve, Fit, Point, Roc, TermEffect, Views, Weight

__all__ = ["Band", "Curve", "Fit", "Point", "Roc", "TermEffect", "Views", "Weight", "make_views"]
