"""A judge of the docs assistant, with labels to measure it by. Both follow a script: no model or person is asked."""

from random import Random

from decimal_web.accounts.access import Caller
from decimal_web.clock import now_us
from decimal_web.storage import workspace_turn
from evals.dashboard.samples import docs, month
from evals.evaluators.drafts import NewEvaluator
from evals.evaluators.lifecycle import add_evaluator
from evals.evaluators.models import Evaluator
from evals.evaluators.outcomes import Result
from evals.evaluators.results import put_result
from evals.review.frames import frame_for
from evals.review.labels import NewLabel, give_label
from evals.review.models import Chosen, Handout
from evals.verdicts.terms import Area, State
from evals.verdicts.writer import changing
from traces.models import Trace
from traces.rows import row_ids

JUDGE = NewEvaluator(
    agent_name=docs.NAME,
    name="sticks_to_docs",
    display_name="Sticks to the docs",
    description="Its scores and labels are sample data.",
    category=Area.RAG,
    prompt_template="Is all of {output} supported by {context}?",
    enabled=False,  # Otherwise a server that has a provider would spend calls on it.
)
LABELS = 150
FAULTS = {"made_up_figure": "The figure is not the documentation's.", "made_up_link": "There is no such page."}
# For each mishap, the share of answers that the judge gets wrong.
MISJUDGED = {"": 0.005, "made_up_figure": 0, "made_up_link": 0.7}


def add_judge(caller: Caller, end_us: int) -> None:
    """All or nothing, and only once."""
    episodes = (month.play(docs.AGENT, number, end_us) for number in range(docs.AGENT.episodes))
    mishaps = {episode.traces[0].id: episode.mishap for episode in episodes}
    with workspace_turn(caller.workspace_id):
        if Evaluator.objects.filter(workspace_id=caller.workspace_id, name=JUDGE.name or "").exists():
            return
        judge = add_evaluator(caller, JUDGE)
        ids = row_ids(caller.workspace_id, mishaps)
        with changing(caller.workspace_id, list(ids.values())) as changes:
            for card in changes:
                put_result(card, judge, _judgement(card.trace.uid, mishaps[card.trace.uid]))
        scored = sorted(uid for uid in ids if mishaps[uid] in MISJUDGED)
        drawn = Random("labels").sample(scored, min(LABELS, len(scored)))
        frame: dict[str, object] = {"drawn_agent": judge.agent, "frame": frame_for(judge, judge.agent_name)}
        for trace in Trace.objects.filter(id__in=[ids[uid] for uid in drawn]):
            _label(caller, judge, trace, FAULTS.get(mishaps[trace.uid]), frame)


def _judgement(uid: str, mishap: str) -> Result:
    if mishap not in MISJUDGED:
        return Result(State.NOT_APPLICABLE, "The trace has no answer. (Sample data)")
    errs = Random(uid).random() < MISJUDGED[mishap]
    passed = (mishap in FAULTS) == errs
    reason = "The documentation says the same." if passed else FAULTS.get(mishap, "The answer leaves out a condition.")
    return Result.graded(float(passed), passed, f"{reason} (Sample data)")


def _label(caller: Caller, judge: Evaluator, trace: Trace, fault: str | None, frame: dict[str, object]) -> None:
    """As the random queue would hand it out. The queue's own draw differs from one load to the next."""
    asked = {"trace": trace, "judge": judge, "judge_version": judge.version, "chosen": Chosen.RANDOM}
    Handout.objects.create(workspace_id=caller.workspace_id, reviewer=caller.name, handed_us=now_us(), **asked, **frame)
    note = f"{fault or 'All of it is in the documentation.'} (Sample data)"
    give_label(caller, trace, NewLabel(label="fail" if fault else "pass", judge_id=judge.public_id, note=note))
