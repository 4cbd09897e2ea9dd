"""The README's examples run, and the Chinese README has the same ones."""

import json
import re
import shlex
import subprocess
import sys

import pytest

from tests.manual.pages import blocks, prose
from tests.support.paths import ROOT

README, CHINESE = ROOT / "README.md", ROOT / "README.zh.md"


def commands(page):
    return [shlex.split(line, comments=True) for _, code in blocks(page, "sh") for line in code.splitlines()]


def first_example(page, folder):
    """What the page's first block of Python prints."""
    (folder / "streamclf").symlink_to(ROOT / "streamclf")
    command = [sys.executable, "-P", "-c", blocks(page, "python")[0][1]]
    return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.mark.slow
def test_the_python_example(tmp_path):
    assert first_example(README, tmp_path).startswith("['财经']")


@pytest.mark.slow
def test_the_librarys_first_example(tmp_path):
    assert "league" in first_example(ROOT / "docs" / "python.md", tmp_path)


def test_the_commands(topology, tmp_path):
    (tmp_path / "streamclf").symlink_to(ROOT / "streamclf")
    up, *others = (arguments for program, *arguments in commands(README) if program == "streamclf")
    assert up[0] == "up"
    early = topology.run("wait", "--timeout", 0, check=False)
    assert early.returncode == 1 and "no worker is running" in early.stderr

    topology.start("trainer"), topology.start("worker")
    said = {command[0]: topology.run(*command).stdout for command in others}
    assert json.loads(said["tail"])["label"] == "体育"
    assert "天气" in topology.client.models.load(said["wait"].split()[-1].rstrip(".")).labels
    vain = topology.run("wait", "untaught", "--timeout", 0, check=False)
    assert vain.returncode == 1 and not vain.stdout

    # A correction to a label that the model has already is waited for too.
    topology.client.feedback("财经", text="国足二比一战胜对手")
    version = topology.run("wait", "財經").stdout.split()[-1].rstrip(".")
    assert topology.client.models.load(version).classify(["国足二比一战胜对手"]).labels == ["财经"]


def test_the_chinese_readme_has_the_same_commands_links_and_figures():
    def facts(page):
        links = [link for link in re.findall(r"\]\((.*?)\)", prose(page)) if not link.startswith("README")]
        figures = sorted(re.findall(r"\d+(?:[.,]\d+)*", prose(page)))
        return commands(page), blocks(page, "python"), links, figures

    assert facts(CHINESE) == facts(README)
