"""What `run` and `gate` print and write. A case's text stays text in a terminal, in Markdown and in XML."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from xml.etree import ElementTree

from decimal_web.text import REPLACEMENT, shorten
from evals.runs.cli.gate import GateResult, Ruling, overall
from evals.runs.paired import points
from evals.runs.shapes import CaseHead, RunComparison, RunDetail, RunHead

LISTED = 10
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|~&#$]")
_SELF_LINKING = re.compile(r"(?<=@)(?=\w)|(?<=:)(?=//)|(?<=www)(?=\.)")  # Mentions and bare URLs.
_CASE_TAGS = {"failed": "failure", "errored": "error", "skipped": "skipped"}
_RULE_TAGS = {GateResult.FAIL: "failure", GateResult.CANNOT_TELL: "error"}


def one_line(text: str, length: int = 300) -> str:
    return shorten(_CONTROLS.sub(REPLACEMENT, " ".join(text.split())), length)


def counts_line(run: RunHead) -> str:
    rate = run.pass_rate
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in run.cases.items())
    if rate.rate is None:
        return f"{counts}. Pass rate: no data."
    return f"{counts}. Pass rate {rate.rate:.1%} (95% interval {rate.low:.1%} to {rate.high:.1%})."


def run_summary(run: RunDetail) -> Iterator[str]:
    yield counts_line(run)
    yield from (f"  {one_line(group.heading)}" for group in run.failure_groups[:LISTED])
    failing = [check for check in run.checks if check.failed and check.source]
    yield from (f"  {one_line(check.name)}: {check.failed:,} failed" for check in failing[:LISTED])
    if run.flaky_cases:
        yield f"Flaky cases, which both passed and failed: {run.flaky_cases:,}."
    if run.cases["skipped"] and not run.scoring:
        yield "A case is skipped when it has no expectation and no evaluator grades it."
    if run.scoring:
        yield f"Cases still being scored, whose outcome may change: {run.scoring:,}."
    if run.joined == 0 and run.cases["errored"] < run.total:
        yield (
            "None of the agent's own spans joined the run. If it is traced, have it continue the traceparent that it "
            "is given, or pass its session_id to the decimalai client. Until then, its traces count as production."
        )
    elif run.joined:
        yield f"The agent's own spans joined {run.joined:,} of {run.total:,} cases."


@dataclass
class GateReport:
    """`comparison` lists the newly failing cases."""

    rulings: Sequence[Ruling] = ()
    pages_url: str = ""
    run: RunDetail | None = None
    comparison: RunComparison | None = None
    cases: list[CaseHead] = field(default_factory=list)

    def markdown(self) -> str:
        parts = [f"## Gate: {overall(self.rulings).label.lower()}"]
        if self.run:
            parts.append(
                f"{self._link(self.run.title, self.run.url)} of {_text(self.run.agent_name)}: {counts_line(self.run)}"
            )
        if self.comparison:
            parts += self._against_baseline(self.comparison)
        rows = [f"| {rule} | **{result.label}** | {_text(detail)} |" for rule, result, detail in self.rulings]
        parts.append("\n".join(["| Rule | Result | Why |", "|---|---|---|", *rows]))
        newly, newly_count = [], self.comparison.newly_failing if self.comparison else 0
        if self.comparison:
            newly = [(c.name, c.candidate.url, c.candidate.reason) for c in self.comparison.cases if c.candidate]
        parts += self._listing("Newly failing", newly, newly_count)
        for outcome, count in self.run.cases.items() if self.run else ():
            if outcome == "errored" or (outcome == "failed" and count > newly_count):
                found = [(case.name, case.url, case.reason) for case in self.cases if case.outcome == outcome]
                parts += self._listing(outcome.capitalize(), found, count)
        return "\n\n".join(parts)

    def junit(self) -> bytes:
        """One suite for the rules, and one for the cases."""
        root = ElementTree.Element("testsuites", name="decimal-web gate")
        _add_suite(root, "gate", [(rule, _RULE_TAGS.get(result), detail, "") for rule, result, detail in self.rulings])
        if self.run:
            tests = [(_test_name(c), _CASE_TAGS.get(c.outcome), c.reason, self.pages_url + c.url) for c in self.cases]
            _add_suite(root, self.run.agent_name, tests)
        for total in ("tests", "failures", "errors"):
            root.set(total, str(sum(int(suite.attrib[total]) for suite in root)))
        ElementTree.indent(root)
        document: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
        return document

    def _link(self, text: str, path: str) -> str:
        return f"[{_text(text)}]({self.pages_url}{path})"

    def _against_baseline(self, comparison: RunComparison) -> Iterator[str]:
        baseline, test, changes = comparison.baseline, comparison.test, comparison.changes
        yield f"Baseline, {self._link(baseline.title, baseline.url)}: {counts_line(baseline)}"
        link = self._link("Comparison", f"{comparison.candidate.url}/compare?baseline={baseline.id}")
        line = f"{link}: **{test.conclusion}**"
        if test.paired:
            line += f", {points(test.difference)} points (95% interval {points(test.low)} to {points(test.high)})"
        uncounted = changes["only_baseline"], changes["only_candidate"], changes["not_counted"]
        left_out = " Not counted: {:,} only in the baseline, {:,} only in this run, {:,} skipped or errored."
        yield f"{line}." + left_out.format(*uncounted) * any(uncounted)

    def _listing(self, title: str, cases: Sequence[tuple[str, str, str]], total: int) -> list[str]:
        lines = [f"- {self._link(name, url)}: {_text(reason)}" for name, url, reason in cases[:LISTED]]
        more = [f"- and {total - len(lines):,} more"] * (total > len(lines))
        return [f"### {title} ({total:,})", "\n".join(lines + more)] if lines else []


def _text(text: str) -> str:
    return _SELF_LINKING.sub("&#8203;", _MARKDOWN.sub(r"\\\g<0>", one_line(text)))


def _test_name(case: CaseHead) -> str:
    return f"{case.entry} {case.name}" + f" (attempt {case.attempt})" * (case.attempt > 1)


def _add_suite(root: ElementTree.Element, name: str, tests: Sequence[tuple[str, str | None, str, str]]) -> None:
    """Each test is its name, the tag of its result unless it passed, the reason and a link."""
    tags = [tag for _, tag, _, _ in tests]
    counts = {"tests": len(tests), "failures": tags.count("failure"), "errors": tags.count("error")}
    counts["skipped"] = tags.count("skipped")
    suite = ElementTree.SubElement(root, "testsuite", {key: str(n) for key, n in counts.items()}, name=one_line(name))
    for title, tag, reason, link in tests:
        test = ElementTree.SubElement(suite, "testcase", classname=one_line(name), name=one_line(title, 600))
        if tag:
            ElementTree.SubElement(test, tag, message=one_line(reason, 1000)).text = link
