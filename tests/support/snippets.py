"""The code blocks of the manual, for tests that run them as they are written."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support.server import ROOT


def snippet(page, holding):
    """The one block on a page of docs/ that holds these words."""
    blocks = re.findall(r"```\w+\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    (found,) = [block for block in blocks if holding in block]
    return found


def run_in_shell(server, script, folder, status=0, refusals=0, **env):
    """On the server's machine, with its address in place of the manual's. Returns what it printed."""
    programs = Path(server.program[0]).parent
    path = os.pathsep.join([str(programs), str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", script.replace("http://127.0.0.1:8000", server.url)],
        env=server.env | server.client_env() | {"PATH": path, "HOME": str(folder)} | env,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stdout + done.stderr
    assert done.stdout.count('"detail"') == refusals, done.stdout  # curl ends with 0 whatever the reply.
    return done.stdout
