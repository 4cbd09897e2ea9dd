import subprocess
import sys
from importlib.metadata import version

import pytest


def said(*arguments):
    command = [sys.executable, "-m", "streamclf", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_version():
    assert said("--version") == f"streamclf {version('streamclf')}\n"


@pytest.mark.parametrize("command", ["", "up", "classify", "feedback retract"])
def test_a_switch_is_shown_without_a_value(command):
    shown = said(*command.split(), "--help")
    assert "--help" in shown and "<bool>" not in shown
