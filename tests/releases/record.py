"""Keeps a release's data directory, with what the API said of it, so that later migrations are held to it.

python -m tests.releases.record 0.2.0
"""

import json
import shutil
import sys
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

from tests.judge_server import JudgeServer
from tests.support.server import Server

FOLDER = Path(__file__).parent
TEXT = "Zürich 订单 A-1042"
PATHS = (
    *("agents", "traces", "traces?q=zurich", "traces/stats", "traces/eval/stats", "overview?days=0&limit=1"),
    *("traces/{trace_id}", "traces/{trace_id}/eval-breakdown", "traces/{trace_id}/labels"),
    *("traces/{trace_id}/judge-calls", "evaluators", "manifests", "manifests/{manifest_id}", "skills"),
    *("agents/{agent_name}/prompt/versions", "runs", "runs/{run_id}/cases/{case_id}", "datasets"),
    *("datasets/{dataset_id}/versions/{version_id}/export", "alerts/{alert_id}", "alerts/thresholds"),
    *("alerts/channels", "keys", "members", "audit-log", "data-policy"),
)
# These move with the clock.
UNSTEADY = ("over_time", "coverage")


def fill():
    """Runs with the install's settings. Returns the paths to read, and a key."""
    from django.utils.module_loading import autodiscover_modules

    from decimal_web.accounts.install import ensure_default_workspace
    from decimal_web.work import LOOPS
    from evals.verdicts.models import Score
    from tests.conftest import Api
    from tests.furnishing import furnish
    from tests.support.inside import admit

    def work():
        while any([loop.step() for loop in LOOPS.values()]) or Score.objects.filter(state="waiting"):  # noqa: C419
            pass

    autodiscover_modules("tasks")
    key, workspace = admit(new_workspace=False)["key"], ensure_default_workspace()
    values = furnish(Api(workspace), workspace, work, TEXT)
    return [path.format_map({name: quote(str(value)) for name, value in values.items()}) for path in PATHS], key


def read(paths, key):
    from django.test import Client

    replies = {}
    for path in sorted(paths, key=lambda path: "export" in path):  # An export writes to the audit log.
        reply = Client().get(f"/api/v1/{path}", headers={"Authorization": f"Bearer {key}"})
        assert reply.status_code == 200, path
        replies[path] = {name: value for name, value in json.loads(reply.getvalue()).items() if name not in UNSTEADY}
    return replies


if __name__ == "__main__":
    with JudgeServer() as judge, closing(Server(**judge.environment())) as install:
        install.cli("setup")
        paths, key = install.call("tests.releases.record.fill")
        install.cli("verify")
        kept = install.folder / "kept"
        shutil.copytree(install.data_dir, kept, ignore=shutil.ignore_patterns("broker", "*lock"))
        said = {"key": key, "replies": install.call("tests.releases.record.read", paths, key)}
        (kept / "said.json").write_text(json.dumps(said))
        shutil.make_archive(FOLDER / sys.argv[1], "zip", kept)
