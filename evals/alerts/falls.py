"""Finds the fall in a series, says whether a new version explains it, and knows when it is over. Pure."""

from collections.abc import Iterator, Sequence

import msgspec

from evals.alerts import sequential
from evals.alerts.sequential import Split
from evals.alerts.series import Point, Series

VERSIONS_TRIED = 8
# A version explains a fall when its evidence is within this of the best place's, which chance moves by about so much.
SLACK = 5
WITHDRAWN_AFTER = 150  # Conversations without a version.


class Fall(msgspec.Struct, kw_only=True):
    """A pass rate that fell. `check` is empty for the agent's own, and the rates and counts are of traces."""

    check: str
    source: str
    before: float
    before_count: int
    after: float
    after_count: int
    since_us: int
    evidence: float
    baseline: float  # The earlier rate as the test sees it, with each conversation counted once.
    version: str | None = None  # That it began with.
    earlier_versions: list[str] = []


def find_fall(series: Series, needed: float) -> Fall | None:
    """Recent traffic against all before it; failing that, the newest version against the last alone."""
    versions = _versions(series.points)
    fall = _fall_in(series, needed)
    if fall is None and len(versions) > 2:
        fall = _fall_in(series._replace(points=[p for p in series.points if p.version in versions[-2:]]), needed)
    return None if fall is None or is_over(fall, series, needed) else fall


def is_over(fall: Fall, series: Series, needed: float) -> bool:
    points = [point for point in series.points if point.start_us >= fall.since_us]
    # An earlier version that runs beside the new one says nothing of it, until the new one has been withdrawn.
    new = [index for index, point in enumerate(points) if point.version not in fall.earlier_versions]
    trailing = points[new[-1] + 1 :] if new else points
    kept = [points[index] for index in new] + (trailing if len(trailing) >= WITHDRAWN_AFTER else [])
    return sequential.has_recovered([point.passed for point in kept], fall.baseline, needed)


def _fall_in(series: Series, needed: float) -> Fall | None:
    points = series.points
    in_time = sequential.find_fall([point.passed for point in points], needed)
    by_version = max(_version_splits(points), default=None)
    if by_version:
        split, first, earlier = by_version
        explains = split.evidence >= in_time.evidence - SLACK if in_time else False
        if explains or (not in_time and sequential.is_fall(split, len(points), needed)):
            return _fall(series, split, first, first.version, earlier)
    if in_time is None:
        return None
    first, near = points[in_time.position], sequential.FEWEST_AFTER
    # A return to an older version, which the order of first appearances does not show.
    later = points[in_time.position :][:near][-1].version
    switched = later not in {point.version for point in points[: in_time.position - near][-near:]}
    return _fall(series, in_time, first, later if switched else None, [])


def _versions(points: Sequence[Point]) -> list[str]:
    return list(dict.fromkeys(point.version for point in points))


def _version_splits(points: Sequence[Point]) -> Iterator[tuple[Split, Point, list[str]]]:
    """Each recent version and its successors against those before it, also where they ran side by side."""
    versions = _versions(points)
    for rank in range(1, len(versions))[-VERSIONS_TRIED:]:
        earlier = set(versions[:rank])
        old = [point.passed for point in points if point.version in earlier]
        new = [point for point in points if point.version not in earlier]
        yield sequential.split_at(old + [point.passed for point in new], len(old)), new[0], versions[:rank]


def _fall(series: Series, split: Split, first: Point, version: str | None, earlier_versions: list[str]) -> Fall:
    # A stable sort: earlier versions first, and otherwise in time, which is the order that was split.
    points = sorted(series.points, key=lambda point: point.version not in earlier_versions)
    (before, before_count), (after, after_count) = _rate(points[: split.position]), _rate(points[split.position :])
    return Fall(
        check=series.check.name,
        source=series.check.source,
        before=before,
        before_count=before_count,
        after=after,
        after_count=after_count,
        since_us=first.start_us,
        evidence=split.evidence,
        baseline=split.before,
        version=version or None,
        earlier_versions=earlier_versions,
    )


def _rate(points: Sequence[Point]) -> tuple[float, int]:
    """By traces, as on every page."""
    traces = sum(point.turns for point in points)
    return sum(point.passed * point.turns for point in points) / traces, traces
