import json
import re
import runpy
from pathlib import Path

import jsonschema
import pytest
import yaml

from harness.scenario import built_in_scenarios, load_scenario

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks(language):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.DOTALL | re.MULTILINE)
    return [(page.name, block) for page in PAGES for block in pattern.findall(text_of(page))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_whole_scenarios_in_the_docs_load(write_yaml):
    scenarios = [block for _, block in blocks("yaml") if re.search(r"^cases:", block, re.MULTILINE)]
    self_contained = [b for b in scenarios if not re.search(r"\b(model|noise|trained):", b)]

    assert self_contained
    for block in self_contained:
        assert load_scenario(write_yaml(block)).cases


def test_the_schemas_are_current_and_accept_the_built_in_scenarios():
    folder = ROOT / "docs" / "schemas"
    schemas = runpy.run_path(str(folder / "generate.py"))["schemas"]()

    for name, schema in schemas.items():
        assert json.loads(text_of(folder / name)) == schema, "run docs/schemas/generate.py"
    for path in built_in_scenarios().values():
        jsonschema.validate(yaml.safe_load(text_of(path)), schemas["scenario.json"])
