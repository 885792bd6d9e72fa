"""The manual's Python blocks and the docstrings' examples run, and its links and paths lead somewhere."""

import doctest
import re
import shutil
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest
from doubles import Colours, semveil
from PIL import Image

from sim.support.sources import OUR_PACKAGES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCKS = {page.name: found for page in PAGES if (found := re.findall(r"```python\n(.*?)```", page.read_text(), re.S))}
WITH_EXAMPLES = [
    ".".join(path.relative_to(package.parent).with_suffix("").parts)
    for package in OUR_PACKAGES
    for path in sorted(package.rglob("*.py"))
    if ">>> " in path.read_text()
]


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_the_examples_in_docstrings(module):
    failed, attempted = doctest.testmod(import_module(module))
    assert attempted > failed == 0


@pytest.mark.parametrize("page", BLOCKS)
def test_the_python_blocks_of_a_page(page, tmp_path, monkeypatch):
    """A quick captioner, small pictures and few trials stand in for the defaults. SLURM's block is only compiled."""
    monkeypatch.chdir(tmp_path)
    if any("photos" in block for block in BLOCKS[page]):
        from sim import Study
        from sim.sweeps.leakage import audit

        semveil("render", "--identities", 2, "--views", 2, "--size", 32, "--out", "photos")
        for name, view in (("left", "view0"), ("right", "view1")):
            Image.open(min(Path("photos").glob(f"*/{view}.png"))).save(f"{name}.jpg")
            shutil.copy(min(Path("photos").glob(f"*/{view}.mask.png")), f"{name}.mask.png")
        monkeypatch.setattr("sim.blocks.replaceable.make_captioner", lambda *arguments: Colours())
        monkeypatch.setattr("sim.blocks.replaceable.Blocks.origin", lambda *arguments: None)
        monkeypatch.setattr(Study, "open", partial(Study.open, size=32))
        monkeypatch.setattr("sim.schemes.paper.finetuning._STEPS_PER_IDENTITY", 1)
        monkeypatch.setattr("sim.attacks.games._ROUND_PIXELS", 1)
        monkeypatch.setattr("sim.attacks.games._PRACTICE_FRAMES", 3)
        monkeypatch.setattr("sim.study.audit", lambda games, trials, *rest: audit(games, 1, *rest))
    names = {}
    for block in BLOCKS[page]:
        code = compile(block, page, "exec")
        if "SLURM" not in block and (find_spec("keras") or not re.search("keras|tensorflow", block)):
            exec(code, names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_paths(page):
    text = page.read_text()
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
    for path in re.findall(r"`((?:sim|models|channels|keygen|benchmarks|tests|examples)/[\w/.]+)`", text):
        assert (ROOT / path).exists()
