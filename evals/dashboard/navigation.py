"""The product's main pages, as the sidebar and the command palette list them."""

from typing import NamedTuple


class Destination(NamedTuple):
    label: str
    url: str
    icon: str
    note: str = ""
    also: tuple[str, ...] = ()  # Other addresses that the sidebar counts as this page.


EVALUATION = Destination("Evaluation", "/evaluate", "gauge", "Pass rate, coverage and failures")
SIDEBAR = {
    "Watch": (
        EVALUATION,
        Destination("Agents", "/agents", "bot", "Each one's traffic, checks and versions"),
        Destination("Traces", "/traces", "list-tree", "Every request, with its verdict", also=("/conversations",)),
        Destination("Alerts", "/alerts", "bell", "Regressions and thresholds"),
    ),
    "Improve": (
        Destination("Review", "/review", "eye", "Label the doubtful traces"),
        Destination("Judges", "/judges", "scale", "How far to trust each LLM judge"),
        Destination("Datasets", "/datasets", "database", "Test cases and training data"),
        Destination("Runs", "/runs", "flask-conical", "Try a change, and compare"),
        Destination("Skills", "/skills", "book-open", "Instructions that agents load"),
    ),
    "Set up": (
        Destination("Import", "/import", "upload", "Traces from a file"),
        Destination("Settings", "/settings", "settings", "Keys, members and the judge"),
    ),
}
PALETTE = (
    EVALUATION._replace(label="Evals", note=EVALUATION.label),
    *(page for group in SIDEBAR.values() for page in group if page != EVALUATION),
    Destination("New agent", "/agents/new", "plus"),
    Destination("API reference", "/api/docs", "braces"),
)
