"""`streamclf demo`: its flags, and how it looks on a terminal."""

import os
import shlex
import shutil
import sys
import time
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamclf.cli.corpora import Reading, show_report, with_corpus_flags
from streamclf.cli.output import printable, progress
from streamclf.errors import CorpusError

if TYPE_CHECKING:
    from streamclf.demo.material import Material
    from streamclf.demo.stage import Stage
    from streamclf.model.results import Result

_LIMITS = "The embedded broker holds 5 MB a partition"


@with_corpus_flags
def demo(
    corpus: Annotated[
        Path | None, typer.Option(help="Your labelled examples, in place of the built-in Chinese ones.")
    ] = None,
    once: Annotated[bool, typer.Option("--once", help="Exit after the scripted part.")] = False,
    data: Annotated[
        Path | None, typer.Option(help="Where to keep what you teach it; your data folder by default.")
    ] = None,
    *,
    reading: Reading,
) -> None:
    """Watch streamclf learn from a mistake, then try it yourself. It brings its own Kafka broker."""
    screen = _Terminal()
    screen.line("streamclf demo: a Kafka broker, a trainer and a worker, all on this machine", "bold")
    from platformdirs import user_data_path

    from streamclf.demo.stage import Stage, Stopped, ignore_settings
    from streamclf.demo.store import Store
    from streamclf.demo.story import Story

    ignored, material = ignore_settings(), _material(corpus, reading)
    store = Store((data or user_data_path("streamclf") / "demo") / f"{material.name}.sqlite")
    with Stage(material, store, console=not once) as stage:
        _introduce(screen, stage, ignored)
        try:
            Story(stage, screen).tell()
            if not once:
                _invite(screen, stage, ignored)
                _attend(screen, stage)
        except Stopped:
            pass
        finally:
            # Also when printing failed because the terminal was closed.
            left = stage.drain()
        _warn(screen, stage)
    if left:
        raise CorpusError(f"the trainer did not get to {left} feedback messages, so they were not kept")
    if once:
        screen.line("\nWithout --once it stays up, with a console, for you to try.", "dim")
    else:
        screen.line(f"\nStopped. What you taught it is in {printable(store.path)}")


def _material(corpus: Path | None, reading: Reading) -> "Material":
    from streamclf.corpus import open_corpus
    from streamclf.corpus.label_sets import joined
    from streamclf.demo.material import built_in, from_corpus

    if corpus is None:
        return built_in()
    with progress("Reading") as update:
        examples = open_corpus(corpus, **reading, progress=update)
        pairs = [(text, joined(label)) for text, label in examples]
    show_report(examples.report)
    return from_corpus(corpus, pairs)


def _introduce(screen: "_Terminal", stage: "Stage", ignored: list[str]) -> None:
    material, saver = stage.material, stage.saver
    if material.subjects:
        screen.line("Its corpus and documents are model-written.", "dim")
    if ignored:
        screen.line(f"It ignores {printable(', '.join(ignored))}, and touches no other Kafka.", "dim")
    if material.left_out:
        used = len(material.examples) + len(material.held_out)
        screen.warn(
            f"{_LIMITS}, so the demo uses {used:,} of the corpus's {used + material.left_out:,} examples. "
            "`streamclf train`, or `teach` on a real Kafka, takes them all."
        )
    if saver.taught:
        screen.line(f"It remembers {_changes(len(saver.taught))} that you made before.", "dim")
    if saver.unloaded:
        screen.warn(f"{_LIMITS}, so the {saver.unloaded:,} oldest of them stay on disk, unused.")


def _invite(screen: "_Terminal", stage: "Stage", ignored: list[str]) -> None:
    settings = stage.settings
    with screen.waiting("Starting the console"):
        url = stage.console_url()
    screen.line("\nYour turn. It runs until Ctrl-C, and keeps what you teach it.\n", "bold")
    screen.line(f"   Console  {url}  (review, correct, drop a file)", "cyan")
    screen.line(f"   Broker   {settings.brokers}  (for any Kafka client)", "cyan")
    screen.line(f"   Log      {printable(stage.log)}\n", "dim")
    screen.say("In another terminal:")
    if variables := [name for name in ignored if name.startswith("STREAMCLF_")]:
        screen.command(f"unset {shlex.join(variables)}")
    if len(variables) < len(ignored):
        screen.command(f"export STREAMCLF_CONFIG={os.devnull}")
    program = Path(sys.executable).with_name("streamclf")
    found = shutil.which("streamclf")
    if program.exists() and not (found and program.samefile(found)):
        screen.command(f'export PATH={shlex.quote(str(program.parent))}:"$PATH"')
    # On each line, so that a line that is copied alone cannot reach the user's real cluster.
    here = f"--brokers {settings.brokers}"
    text, label = ("下个月去海边旅游", "旅游") if stage.material.subjects else ("YOUR TEXT", "YOUR LABEL")
    example = f'{{"text":"{text}","label":"{label}"}}'
    screen.command(f"streamclf send --text '{text}' {here}")
    screen.command(f"streamclf tail -n 3 --timeout 2 {here}")
    screen.command(f"echo '{example}' | streamclf teach - {here}")
    screen.command(f"streamclf status {here}")
    screen.line("")


def _attend(screen: "_Terminal", stage: "Stage") -> None:
    """Save each change at once, and tell of it, of new models and of losses once a second."""
    live, kept, told_at = stage.client.models.catalogue().live, 0, 0.0
    while True:
        stage.tick()
        try:
            kept += stage.saver.keep()
        except CorpusError as error:
            screen.warn(f"{error}. Trying again.")
        if time.monotonic() - told_at < 1:
            continue
        if kept:
            screen.say(f"Kept {_changes(kept)}.")
        catalogue = stage.client.models.catalogue()
        if catalogue.live != live and (model := catalogue.find(catalogue.live)):
            screen.say(
                f"Model {model.version} is live: {model.examples:,} examples, {len(model.labels)} labels."
            )
        for model in catalogue.versions[:1]:
            if model.verdict == "refused":
                screen.warn(
                    f"The gate refused model {model.version}: {model.reason}. See `streamclf status`."
                )
        _warn(screen, stage)
        live, kept, told_at = catalogue.live, 0, time.monotonic()


def _warn(screen: "_Terminal", stage: "Stage") -> None:
    for loss in stage.losses():
        screen.warn(f"{_LIMITS}, and {loss}")


def _changes(count: int) -> str:
    return f"{count:,} change{'s' * (count != 1)} to the examples"


class _Terminal:
    def __init__(self) -> None:
        from rich.console import Console

        self._console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
        self._steps = 0
        self._warned: set[str] = set()

    def line(self, text: str, style: str = "") -> None:
        self._console.print(text, style=style)

    def step(self, title: str) -> None:
        self._steps += 1
        self._pause(0.5)
        self.line(f"\n{self._steps}. {printable(title)}", "bold")

    def say(self, line: str) -> None:
        self.line(f"   {printable(line)}")

    def command(self, line: str) -> None:
        self.line(f"     {printable(line)}", "green")

    def warn(self, line: str) -> None:
        if line not in self._warned:
            self._warned.add(line)
            self.line(printable(line), "yellow")

    def answer(self, document: str, result: "Result", truth: str | None = None) -> None:
        from rich.text import Text

        mark = (" ", "") if truth is None else ("✓", "green") if result.answer == truth else ("✗", "red")
        sure = "taught" if result.by == "human" else f"{result.confidence:.0%}" if result.label else ""
        label = Text(printable(result.answer or "none"), "bold cyan")
        due = f"(is {printable(truth)})  " if truth not in (None, result.answer) else ""
        row = Text.assemble(" ", mark, " ", label, f" {sure:>6}  ", (due, "red"))
        row.append(printable(" ".join(document[:400].split())))
        row.truncate(min(self._console.width, 120), overflow="ellipsis")
        self._pause(0.1)
        self._console.print(row)

    def waiting(self, activity: str) -> AbstractContextManager[object]:
        return self._console.status(f" {activity}…") if self._console.is_terminal else nullcontext()

    def _pause(self, seconds: float) -> None:
        """So that an eye can follow."""
        if self._console.is_terminal:
            time.sleep(seconds)
