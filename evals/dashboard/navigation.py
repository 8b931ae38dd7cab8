"""The product's main pages, as the sidebar and the command palette list them."""

from typing import NamedTuple


class Destination(NamedTuple):
    label: str
    url: str
    icon: str
    note: str = ""


GROUPS = (
    (
        Destination("Evals", "/evaluate", "gauge", "Evaluation"),
        Destination("Agents", "/agents", "bot"),
        Destination("Traces", "/traces", "list-tree"),
        Destination("Review", "/review", "eye"),
        Destination("Alerts", "/alerts", "bell"),
    ),
    (
        Destination("Datasets", "/datasets", "database"),
        Destination("Skills", "/skills", "book-open"),
        Destination("Import", "/import", "upload"),
    ),
    (Destination("Settings", "/settings", "settings"),),
)
# The palette also lists these.
OTHERS = (
    Destination("Runs", "/runs", "flask-conical"),
    Destination("Judges", "/judges", "scale"),
    Destination("Connect an agent", "/agents/new", "plus"),
)
