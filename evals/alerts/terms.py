"""The fixed words of alerts."""

from enum import StrEnum


class AlertKind(StrEnum):
    REGRESSION = "regression"
    SILENT = "silent"
    JUDGE_FAILING = "judge_failing"
    ALLOWANCE = "allowance"
    THRESHOLD = "threshold"


class AlertState(StrEnum):
    FIRING = "firing"
    RESOLVED = "resolved"
