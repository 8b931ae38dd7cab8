import json
import shutil
from contextlib import closing

import pytest

from tests.releases.record import FOLDER
from tests.support.server import Server


def as_far_as(old, new):
    """`new` without the fields that were added since `old`."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {name: as_far_as(old[name], value) for name, value in new.items() if name in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(as_far_as, old, new, strict=True))
    return new


@pytest.mark.parametrize("archive", sorted(FOLDER.glob("*.zip")), ids=lambda archive: archive.stem)
def test_a_releases_data_directory_opens_whole(archive):
    with closing(Server("sqlite")) as install:
        shutil.unpack_archive(archive, install.data_dir)
        said = json.loads((install.data_dir / "said.json").read_text())
        assert "No difference" in install.cli("verify").stdout
        replies = install.call("tests.releases.record.read", list(said["replies"]), said["key"])
    assert said["replies"]["traces?q=zurich"]["total"] > 0
    assert as_far_as(said["replies"], replies) == said["replies"]
