"""deploy/Dockerfile without Docker: its steps in a clean venv, and its containers as processes.

Only the image's paths change, to lie under a temporary folder. The base image and its apt step are not run.
"""

import atexit
import functools
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from string import Template

from tests.support.needs import need, program
from tests.support.paths import ROOT
from tests.support.process import Process

# What pip needs to find its index and its cache.
PIP = re.compile(r"PIP_.*|SSL_.*|.*_CA_BUNDLE|.*_proxy|HOME|XDG_.*", re.IGNORECASE)
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"


def stages():
    """Each stage's instructions, after those of the stage that it starts from."""
    found = {}
    for line in (ROOT / "deploy" / "Dockerfile").read_text().replace("\\\n", " ").splitlines():
        verb, _, rest = line.partition(" ")
        if verb == "FROM":
            parent, _, name = rest.partition(" AS ")
            steps = found[name or "final"] = list(found.get(parent, []))
        elif line and not line.startswith("#"):
            steps.append((verb, rest))
    return found


def environment(steps):
    variables = {"PATH": SYSTEM_PATH}
    for verb, rest in steps:
        if verb == "ENV":
            for name, value in (pair.split("=", 1) for pair in shlex.split(rest)):
                variables[name] = Template(value).substitute(variables)
    return variables


def run(command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout[-3000:]}{done.stderr[-3000:]}"
    return done


class Image:
    def __init__(self):
        need(sys.platform == "linux", "the image is for Linux")
        final = dict(stages()["final"])
        self.entrypoint, self.command = json.loads(final["ENTRYPOINT"]), json.loads(final["CMD"])
        self.variables = environment(stages()["final"])
        user, group = final["USER"].split(":")
        self._as_user = []
        if os.getuid() == 0:
            self._as_user = [program("setpriv"), f"--reuid={user}", f"--regid={group}", "--clear-groups"]
        self.python = self._python()
        self.root = Path(tempfile.mkdtemp(prefix="streamclf-image-"))
        self.root.chmod(0o755)
        atexit.register(self._remove)
        self.venv = self.root / "opt" / "streamclf"
        self._build()

    def container(self):
        """An empty /tmp of its own."""
        folder = Path(tempfile.mkdtemp(prefix="container-", dir=self.root))
        folder.chmod(0o1777)
        return folder

    def wrap(self, command, tmp, variables=None):
        """That command as the image's user, with nothing but the image's environment and `variables`."""
        pairs = [f"{name}={value}" for name, value in (self.variables | (variables or {})).items()]
        words = [self._placed(word, tmp) for word in [*pairs, *command]]
        return [*self._as_user, "env", "-i", "-C", "/", *words]

    def run(self, command, variables=None, tmp=None):
        return run(self.wrap(command, tmp or self.container(), variables), cwd="/")

    def start(self, command, variables, log):
        tmp = self.container()
        process = Process(self.wrap(command, tmp, variables), log)
        process.tmp = tmp
        return process

    def _placed(self, text, tmp=None):
        places = {"/opt/streamclf": self.venv, "/src": self.root / "src", "/tmp": tmp or "/tmp"}
        return re.sub(rf"(?<![\w/])({'|'.join(places)})\b", lambda found: str(places[found[1]]), text)

    def _python(self):
        """One that the image's user may run: ours may lie in root's home."""
        check = "import ensurepip, sys; assert sys.version_info >= (3, 11)"
        for python in (os.path.realpath(sys.executable), "/usr/bin/python3"):
            command = [*self._as_user, "env", python, "-c", check]
            if subprocess.run(command, capture_output=True, cwd="/").returncode == 0:
                return python
        return need(False, "needs a Python 3.11 or newer, with venv, that a user other than root can run")

    def _build(self):
        steps, folder = stages()["build"], self.root
        launcher = self.root / "base" / "python"
        launcher.parent.mkdir()
        launcher.write_text(f'#!/bin/sh\nexec {shlex.quote(self.python)} "$@"\n')
        launcher.chmod(0o755)
        variables = {name: value for name, value in os.environ.items() if PIP.fullmatch(name)}
        variables |= {name: self._placed(value) for name, value in environment(steps).items()}
        variables["PATH"] = variables["PATH"].replace(SYSTEM_PATH, f"{launcher.parent}:{os.environ['PATH']}")
        for verb, rest in steps:
            if verb == "COPY":
                source, target = rest.split()
                assert source == "."
                _copy_context(Path(self._placed(target)))
            elif verb == "WORKDIR":
                folder = self._placed(rest)
            elif verb == "RUN" and not rest.startswith("apt-get"):
                run(["sh", "-c", self._placed(rest)], cwd=folder, env=variables, umask=0o022)
        # The last stage takes the venv alone, and a registry need not keep its files' times.
        (self.wheel,) = (path.name for path in (self.root / "src" / "dist").iterdir())
        shutil.rmtree(self.root / "src")
        (self.packages,) = self.venv.glob("lib/python*/site-packages")
        for source in (self.packages / "streamclf").rglob("*.py"):
            os.utime(source, (0, 0))
        run(["chmod", "-R", "a-w", self.venv])

    def _remove(self):
        subprocess.run(["chmod", "-R", "u+w", self.root])
        shutil.rmtree(self.root, ignore_errors=True)


def _copy_context(target):
    """.dockerignore shuts out everything, and then lets in what it names."""
    lines = (ROOT / ".dockerignore").read_text().splitlines()
    assert "*" in lines
    for name in (line[1:] for line in lines if line.startswith("!")):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, target / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, target / name)


@functools.cache
def built():
    """Once for the whole run."""
    return Image()
