"""The parser process, under real signals."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from streamclf import ExtractionError, StreamclfError
from streamclf.documents import Extractor, Limits
from tests.support import samples
from tests.support.paths import ROOT

GOOD = samples.docx("好")


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def wait_until_parsing(child):
    before = child.cpu_times().user
    wait_for(lambda: child.cpu_times().user > before + 0.3)


def started(extractor):
    before = set(psutil.Process().children())
    assert extractor.extract(GOOD) == "好"
    (child,) = set(psutil.Process().children()) - before
    return child


def run(program, **options):
    program = f"import streamclf, sys; GOOD = {GOOD!r}\n{program}"
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, **options)


def test_the_process_is_reused_until_closed():
    with Extractor() as extractor:
        child = started(extractor)
        with pytest.raises(ExtractionError):
            extractor.extract(GOOD[:100])
        assert extractor.extract(samples.pdf("再")) == "再"
        assert not has_ended(child)
    assert not child.is_running()


def test_a_slow_file_times_out():
    with Extractor(Limits(seconds=2)) as extractor:
        child = started(extractor)
        with pytest.raises(ExtractionError) as caught:
            extractor.extract(samples.slow_pdf())
        assert caught.value.reason == "timeout"
        assert not child.is_running()
        assert extractor.extract(GOOD) == "好"


def test_a_frozen_process_cannot_block_a_large_write():
    with Extractor(Limits(seconds=2)) as extractor:
        started(extractor).suspend()
        with pytest.raises(ExtractionError) as caught:
            extractor.extract(samples.pdf("大", padding=bytes(2**20)))
        assert caught.value.reason == "timeout"


def test_a_crash_costs_that_document_alone():
    with Extractor() as extractor, ThreadPoolExecutor() as threads:
        child = started(extractor)
        outcome = threads.submit(extractor.extract, samples.slow_pdf())
        wait_until_parsing(child)
        child.send_signal(signal.SIGSEGV)
        assert outcome.exception().reason == "corrupt"
        assert extractor.extract(GOOD) == "好"


def test_a_death_between_documents_costs_none():
    with Extractor() as extractor:
        started(extractor).kill()
        assert extractor.extract(GOOD) == "好"


def test_a_service_managers_signal_leaves_the_ending_to_the_parent():
    with Extractor() as extractor:
        child = started(extractor)
        child.terminate()
        assert extractor.extract(GOOD) == "好"
        assert not has_ended(child)
        assert os.getsid(child.pid) != os.getsid(0)


@pytest.mark.parametrize("program", ["/bin/false", "/no/such/python"])
def test_a_process_that_cannot_start_is_not_the_documents_fault(monkeypatch, program):
    monkeypatch.setattr(sys, "executable", program)
    with pytest.raises(StreamclfError, match="cannot start") as caught:
        Extractor().extract(GOOD)
    assert not isinstance(caught.value, ExtractionError)


def test_threads_get_their_own_answers():
    texts = [f"第{number}份" for number in range(200)]
    with Extractor() as extractor:
        with ThreadPoolExecutor(8) as threads:
            assert list(threads.map(extractor.extract, map(samples.docx, texts))) == texts
        assert extractor.extract(GOOD) == "好"


def test_a_fork_neither_shares_nor_ends_the_process():
    done = run(
        "import os, psutil\n"
        "streamclf.extract(GOOD); (child,) = psutil.Process().children()\n"
        "pid = os.fork()\n"
        "for n in range(200): assert streamclf.extract(b'<p>%d %d' % (pid, n)) == f'{pid} {n}'\n"
        "if pid: print(os.waitpid(pid, 0)[1], child.status() != 'zombie')"
    )
    assert (done.stdout, done.stderr) == ("0 True\n", "")


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a busy orphan ends at its time limit")
def test_a_busy_process_dies_with_its_parent():
    program = (
        "import streamclf; from tests.support import samples; slow = samples.slow_pdf();"
        "streamclf.extract(b'<p>a'); print(flush=True); streamclf.extract(slow)"
    )
    with subprocess.Popen([sys.executable, "-c", program], cwd=ROOT, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        (child,) = psutil.Process(parent.pid).children()
        wait_until_parsing(child)
        parent.kill()
    wait_for(lambda: has_ended(child))


def test_nothing_is_imported_from_the_current_folder(tmp_path):
    for name in ("lxml", "olefile"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('imported')")
    done = run("sys.path.insert(0, __import__('os').getcwd()); print(streamclf.extract(GOOD))", cwd=tmp_path)
    assert done.stdout == "好\n"


def test_plain_text_starts_and_imports_no_parser():
    done = run(
        "streamclf.extract('正文'.encode()); streamclf.extract(b' <b')\n"
        "print({'lxml', 'chardet', 'pypdfium2', 'streamclf.documents.process'} & set(sys.modules))"
    )
    assert done.stdout == "set()\n"
