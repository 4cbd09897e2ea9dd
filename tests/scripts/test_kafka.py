"""What scripts/kafka says when it cannot start. The fault tests run it, and restart it on its data."""

import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from tests.support import kafka
from tests.support.needs import need

pytestmark = pytest.mark.slow


def refusal(*arguments, script=kafka.SCRIPT, **options):
    done = subprocess.run([*script, *arguments], capture_output=True, text=True, timeout=120, **options)
    assert done.returncode != 0
    assert "Traceback" not in done.stderr
    return done.stderr


def java(folder, version):
    path = folder / "java"
    path.write_text(f"#!/bin/sh\necho 'openjdk version \"{version}\"' >&2\n")
    path.chmod(0o755)


def test_missing_java_is_named(tmp_path):
    assert "`java` is not on PATH" in refusal(env={"PATH": str(tmp_path)})


@pytest.mark.parametrize("version", ["1.8.0_402", "11.0.22"])
def test_old_java_is_named(tmp_path, version):
    java(tmp_path, version)
    assert f"Java 17 or later, and the `java` on PATH is {version}" in refusal(env={"PATH": str(tmp_path)})


def test_missing_maven_is_named_where_kafka_is_not_downloaded_yet(tmp_path):
    python, script = kafka.SCRIPT
    clone = shutil.copytree(Path(script).parent, tmp_path / "scripts")
    java(tmp_path, "21")
    assert "`mvn` is not on PATH" in refusal(script=[python, clone / "kafka"], env={"PATH": str(tmp_path)})


def test_a_taken_port_is_named(tmp_path):
    need(not kafka.missing(), f"needs Apache Kafka: {kafka.missing()}")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"cannot listen on 127.0.0.1:{port}" in refusal(f"--port={port}", f"--data={tmp_path}")
