"""The tutorials run as they are written, and print what they show."""

import os
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests.manual.pages import blocks
from tests.support.paths import ROOT
from tests.support.process import Process

pytestmark = pytest.mark.slow

TUTORIALS = ROOT / "docs" / "tutorials"


class Reader(ExitStack):
    """Types commands in a stand-in for a clone. `streamclf up` gets a terminal of its own."""

    def __init__(self, folder, **variables):
        super().__init__()
        self.folder, self.services = folder, []
        for name in ("examples", "streamclf"):
            (folder / name).symlink_to(ROOT / name)
        (programs := folder / "bin").mkdir()
        for name, arguments in (("python", ""), ("streamclf", "-m streamclf")):
            (programs / name).write_text(
                f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P {arguments} "$@"\n'
            )
            (programs / name).chmod(0o755)
        self.variables = {"PATH": f"{programs}:{os.environ['PATH']}", "PYTHONPATH": str(ROOT)} | variables

    def __exit__(self, *exception):
        for service in self.services:
            service.terminate()
            print(service.said()[-5000:])
        return super().__exit__(*exception)

    def type(self, line):
        """What the command prints."""
        if line.startswith("export "):
            name, value = line.removeprefix("export ").split("=")
            self.variables[name] = value
            return ""
        if line.startswith("streamclf up"):
            up = Process(["bash", "-c", f"exec {line}"], self.folder / "up.log", self.variables)
            self.services.append(self.enter_context(up))
            return ""
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", line],
            cwd=self.folder,
            env=os.environ | self.variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8-sig",
        )
        print(f"$ {line}\n{done.stdout}")
        assert done.returncode == 0
        return done.stdout

    def follow(self, page):
        """A `text` block has some of the lines that the block before it prints. `…` stands for anything."""
        printed, checked = [], 0
        for language, code in blocks(page, "sh", "text"):
            if language == "sh":
                printed = "".join(map(self.type, code.splitlines())).splitlines()
                continue
            lines = iter(printed)
            for shown in code.splitlines():
                pattern = ".*".join(map(re.escape, shown.split("…")))
                assert any(re.fullmatch(pattern, line) for line in lines), shown
                checked += 1
        assert checked
        for service in self.services:
            service.check_alive()


@pytest.fixture
def reader(apache_kafka, tmp_path):
    with Reader(tmp_path, STREAMCLF_BROKERS=apache_kafka, STREAMCLF_CONSOLE_PORT="0") as reader:
        yield reader


def test_from_no_labels_to_a_live_model(reader):
    reader.variables["STREAMCLF_PREFIX"] = "first-model"  # other tests share the broker
    reader.follow(TUTORIALS / "first-model.md")


def test_attaching_an_existing_topic(reader):
    reader.follow(TUTORIALS / "existing-topic.md")


def test_a_folder_of_files_to_a_spreadsheet(tmp_path):
    with Reader(tmp_path) as reader:
        reader.follow(TUTORIALS / "files-to-spreadsheet.md")
