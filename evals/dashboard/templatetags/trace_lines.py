"""The pieces of a row about a trace. A list has fifty rows, and an included template is slow in each."""

from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from decimal_web.text import shorten
from evals.dashboard.templatetags.ui import badge, icon
from evals.dashboard.trace_lines import Problem, TraceLine
from traces.models import Trace

register = template.Library()
CHECK_NAME_LENGTH = 36  # A longer one would push its reason out of view.
MOST_PASSED_NAMES = 6


@register.filter
def marks(trace: Trace) -> SafeString:
    """The verdict, and a badge for whatever is unusual."""
    unusual = {
        "disputed": trace.disputed,
        "incomplete": trace.incomplete,
        trace.status: trace.status != "success",
        "evaluation": trace.is_evaluation,
    }
    return SafeString(" ".join(map(badge, [trace.verdict, *filter(unusual.get, unusual)])))


@register.filter
def reasons(problems: list[Problem]) -> SafeString:
    row = '<div class="clamp"><b class="problem">{}</b> <bdi class="muted">{}</bdi></div>'
    return format_html_join("", row, ((shorten(each.check, CHECK_NAME_LENGTH), each.reason) for each in problems))


@register.filter
def results(line: TraceLine) -> SafeString:
    shown = reasons(line.problems)
    if line.more_problems:
        shown += format_html('<div class="muted small">and {} more</div>', line.more_problems)
    if line.passed:
        passed = '<div class="muted truncate"><span class="toned good">{}</span> {} passed: {}</div>'
        shown += format_html(passed, icon("check", 12), len(line.passed), ", ".join(line.passed[:MOST_PASSED_NAMES]))
    return shown
