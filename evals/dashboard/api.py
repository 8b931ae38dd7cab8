"""The pages' figures, for scripts."""

from decimal_web.accounts.access import Caller, Need, needs
from evals.dashboard.activity import Activity, activity_of
from evals.dashboard.checks import CheckFigures, check_figures
from evals.dashboard.overview import Overview, OverviewQuery, overview_of
from evals.dashboard.scopes import FigureScope
from evals.verdicts.terms import Area


class ChecksQuery(FigureScope, kw_only=True):
    area: Area | None = None


@needs(Need.READ)
def get_overview(caller: Caller, query: OverviewQuery) -> Overview:
    """The Evaluation page: pass rate, verdict counts, coverage matrix and recent failures."""
    return overview_of(caller.workspace_id, query)


@needs(Need.READ)
def get_checks(caller: Caller, query: ChecksQuery) -> CheckFigures:
    """The Evals tab: each check's rate and trend, and why it gave no score."""
    return check_figures(caller.workspace_id, query.traces, query.area)


@needs(Need.READ)
def get_activity(caller: Caller, query: FigureScope) -> Activity:
    """The Home tab: volume, errors, latency, tokens and cost. Of production traces, unless `kind` is sent."""
    return activity_of(caller.workspace_id, query.traces.but(kind=query.kind or "production"))
