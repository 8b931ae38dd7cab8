"""The manual's links lead somewhere, and the routes that it names exist."""

import re

from django.utils.text import slugify

from tests.support.server import ROOT
from tests.test_every_route import guarded

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.md")]


def test_every_link_leads_to_a_file_and_its_heading():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / (name or page.name)
            assert target.exists(), (page.name, name)
            if anchor:
                assert anchor in map(slugify, re.findall(r"(?m)^#+ (.*)", target.read_text())), (page.name, anchor)


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name}" not in readme] == []


def test_every_route_that_is_named_exists():
    routes = {(method.upper(), re.sub(r"<.*?>", "{}", route)) for route, method, _ in guarded()}
    for page in PAGES:
        for method, path in re.findall(r"`(GET|POST|PUT|PATCH|DELETE) ([a-z][^`? ]*)", page.read_text()):
            assert (method, "api/v1/" + re.sub(r"\{.*?\}", "{}", path)) in routes, (page.name, method, path)
