"""The README's examples run, and the manual's links lead somewhere."""

import json
import re
import shlex
import subprocess
import sys

import pytest

from tests.support.paths import ROOT

pytestmark = pytest.mark.slow

README = (ROOT / "README.md").read_text()


def test_the_python_example():
    [code] = re.findall(r"```python\n(.*?)```", README, re.DOTALL)
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True, check=True)
    assert done.stdout.startswith("['财经']")


def test_the_commands(topology, tmp_path):
    (tmp_path / "streamclf").symlink_to(ROOT / "streamclf")
    up, *commands = (
        shlex.split(line, comments=True) for line in re.findall(r"^streamclf (.*)", README, re.M)
    )
    assert up[0] == "up"
    topology.start("trainer"), topology.start("worker")
    said = {command[0]: topology.run(*command).stdout for command in commands}
    assert json.loads(said["tail"])["label"] == "体育" and "running, model" in said["status"]
    topology.serving(where=lambda model: "天气" in model.labels)


def test_links_lead_somewhere():
    broken = []
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor and target.exists() else []
            anchors = {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
