"""The product's main pages, as the sidebar and the command palette list them."""

from typing import NamedTuple


class Destination(NamedTuple):
    label: str
    url: str
    icon: str
    note: str = ""


EVALUATION = Destination("Evaluation", "/evaluate", "gauge")
SIDEBAR = {
    "Watch": (
        EVALUATION,
        Destination("Agents", "/agents", "bot"),
        Destination("Traces", "/traces", "list-tree"),
        Destination("Alerts", "/alerts", "bell"),
    ),
    "Improve": (
        Destination("Review", "/review", "eye"),
        Destination("Judges", "/judges", "scale"),
        Destination("Datasets", "/datasets", "database"),
        Destination("Runs", "/runs", "flask-conical"),
        Destination("Skills", "/skills", "book-open"),
    ),
    "Set up": (
        Destination("Import", "/import", "upload"),
        Destination("Settings", "/settings", "settings"),
    ),
}
PALETTE = (
    EVALUATION._replace(label="Evals", note=EVALUATION.label),
    *(page for group in SIDEBAR.values() for page in group if page != EVALUATION),
    Destination("New agent", "/agents/new", "plus"),
    Destination("API reference", "/api/docs", "braces"),
)
