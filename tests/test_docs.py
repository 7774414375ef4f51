"""Every ``python`` and ``sh`` block of the documentation runs, and every link leads somewhere."""

import re
import shlex
from pathlib import Path

import pytest
import tifffile
from typer.testing import CliRunner

from napari_celltranspose.cli.main import app

ROOT = Path(__file__).parent.parent
PAGES = [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("tests/data/docs-*/*.md")),
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: f"{page.parent.name}/{page.name}")
def test_page(page, cells, tmp_path, monkeypatch):
    text = page.read_text("utf-8")
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or "# " + anchor.replace("-", " ") in linked.read_text("utf-8").lower()

    monkeypatch.chdir(tmp_path)
    for name, array in (
        ("labelled/a.tif", cells[0]),
        ("labelled/a_masks.tif", cells[1]),
        ("images/b.tif", cells[0]),
    ):
        Path(name).parent.mkdir(exist_ok=True)
        tifffile.imwrite(name, array)
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(compile(code, page.name, "exec"), {"__name__": "__main__"})
        else:
            for line in code.splitlines():
                result = CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False)
                assert result.exit_code == 0, result.output
