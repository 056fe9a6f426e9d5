"""The manual's code runs, its links lead somewhere, and the source is laid out as it says."""

import re
import shlex
from pathlib import Path

import pytest

import warpcluster as wc
from warpcluster.cli.main import main
from warpcluster.evaluation.methods import as_methods

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def command(line):
    with pytest.raises(SystemExit) as ending:
        main(shlex.split(line)[1:])
    assert not ending.value.code, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command("warpcluster example demo")
    names = {"__name__": __name__}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", page.read_text(), re.S):
        if language == "python":
            exec(code, names)
        elif language == "toml":
            (tmp_path / "methods.toml").write_text(code)
            assert as_methods("methods.toml")
        for line in re.findall("^warpcluster .*", code, re.M):
            command(line)
    for target in re.findall(r"\]\(([^)#:]+)\)", page.read_text()):
        assert (page.parent / target).exists(), target


@pytest.mark.parametrize("name", wc.__all__)
def test_every_public_name_has_an_example(name):
    assert re.search(">>>|for an example", getattr(wc, name).__doc__ or "")


def test_imports_run_one_way():
    layers = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs" / "architecture.md").read_text(), re.M)
    files = list((ROOT / "src" / "warpcluster").glob("*/**/*.py"))
    assert len(layers) == 9 < len(files)
    for file in files:
        own = layers.index(file.relative_to(ROOT / "src" / "warpcluster").parts[0])
        imported = re.findall(r"(?:from|import) warpcluster\.(\w+)", file.read_text())
        assert all(layers.index(layer) <= own for layer in imported), file
