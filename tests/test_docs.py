"""The examples in the docs and in examples/ run as they are written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import workdepth as wd

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"```(sh|python|toml)\n(.*?)```", re.DOTALL)


def shell(commands, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(
        ["bash", "-ec", commands], cwd=folder, env=os.environ | {"PATH": path}, check=True
    )


PAGES = "your-kernel your-graph library messages models minibatches programs partitions tracking"


@pytest.mark.parametrize("page", [*(f"docs/{name}" for name in PAGES.split()), "CONTRIBUTING"])
def test_a_page_runs_from_top_to_bottom(page, tmp_path):
    blocks = BLOCK.findall((ROOT / f"{page}.md").read_text(encoding="utf-8"))
    assert blocks
    for language, text in blocks:
        if named := re.match(r"# (\S+\.\w+)\n", text):
            (tmp_path / named[1]).write_text(text)
        elif language == "python":
            subprocess.run([sys.executable, "-c", text], cwd=tmp_path, check=True)
        else:
            shell(text, tmp_path)
    for table in tmp_path.glob("*/results.csv"):
        assert set(wd.read_results(table)["status"]) - {"unsupported"} == {"ok"}


def test_links_between_pages_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\(([^)#:]+)[#)]", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def statuses(example, folder, device):
    case = {"graph": "lesmis", "op": "spmm", "width": 40, "impl": "plugins", "device": device}
    table = wd.run(plugin=example, out=folder, max_time=0.01, figures=False, quiet=True, **case)
    return list(table["status"])


def test_the_numba_example_is_right_and_predicted(tmp_path):
    assert statuses(ROOT / "examples" / "numba_kernel.py", tmp_path, "cpu") == ["ok"]
    assert wd.read_results(tmp_path)[["work", "depth"]].to_numpy().tolist() == [[2 * 508 * 40, 36]]


@pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("cc"), reason="needs cc with OpenMP"
)
def test_the_shared_library_example(tmp_path):
    example = shutil.copytree(ROOT / "examples", tmp_path / "examples") / "shared_library.py"
    shell(re.search(r"^cc .*", example.read_text(), re.MULTILINE)[0], tmp_path)
    assert statuses(example, tmp_path / "run", "cpu") == ["ok"]


def test_the_raw_kernel_example(cuda, tmp_path):
    assert statuses(ROOT / "examples" / "raw_kernel.py", tmp_path, "cuda") == ["ok", "ok"]
