"""`streamclf teach`"""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamclf.cli.corpora import Reading, show_report, with_corpus_flags
from streamclf.cli.curation import note_other_kind
from streamclf.cli.flags import with_settings
from streamclf.cli.output import AsJson, counted, note, print_json, printable, progress
from streamclf.corpus.label_sets import count_labels, is_set, joined
from streamclf.errors import CorpusError, ExtractionError, RequestError

if TYPE_CHECKING:
    from streamclf.topology.settings import Settings


@with_settings()
@with_corpus_flags
def teach(
    settings: "Settings",
    corpus: Annotated[Path, typer.Argument(help="Labelled examples: a table, or a folder for each label.")],
    annotator: Annotated[
        str | None, typer.Option(help="Whose labels these are; the corpus's name by default.")
    ] = None,
    as_json: AsJson = False,
    *,
    reading: Reading,
) -> None:
    """Send labelled texts to the trainer, which makes a new model from them."""
    from streamclf.corpus import open_corpus
    from streamclf.corpus.source import display_name
    from streamclf.kafka.rights import Forbidden
    from streamclf.topology.client import Client
    from streamclf.topology.messages import MAX_LABEL_CHARS
    from streamclf.topology.status import read_heartbeats
    from streamclf.topology.training_set import retract_command

    annotator = (
        annotator or display_name("stdin" if str(corpus) == "-" else corpus.resolve().name)[:MAX_LABEL_CHARS]
    )
    labels, overruled, refused = Counter[str](), Counter[tuple[str, str]](), 0
    with Client(settings) as client:
        try:
            overrules = client.training_set.overruling(annotator)
        except Forbidden as error:
            note(f"cannot tell which labels this replaces: {error}")
            overrules = None
        try:
            with progress("Teaching") as update, client.batch() as batch, batch.corpus(annotator) as add:
                examples = open_corpus(corpus, **reading, progress=update)
                for number, (text, label) in enumerate(examples, 1):
                    try:
                        add(text, label)
                    except (ExtractionError, RequestError) as error:
                        note(f"example {number} was not sent: {error}")
                        refused += 1
                        continue
                    labels[joined(label)] += 1
                    if overrules and (change := overrules(text, label)):
                        overruled[change] += 1
        except (KeyboardInterrupt, CorpusError) as error:
            if labels or isinstance(error, KeyboardInterrupt):
                note(
                    f"Stopped after sending {counted(labels.total(), 'example')}. Teach the corpus again to "
                    f"send the rest, or take them back with `{retract_command(annotator)}`."
                )
            raise
        show_report(examples.report)
        named = count_labels(labels.elements())
        if as_json:
            sent = {"examples": labels.total(), "labels": named, "annotator": annotator}
            print_json(sent | {"refused": refused, "overridden": overruled.total()})
        else:
            sizes = f"{counted(labels.total(), 'example')} of {counted(len(named), 'label')}"
            print(printable(f"Sent {sizes}, as annotator {annotator}."))
            if overruled:
                commonest = ", ".join(f"{old} to {new} ({n})" for (old, new), n in overruled.most_common(5))
                print(
                    printable(f"This overrides {counted(overruled.total(), 'earlier label')}: {commonest}.")
                )
        if any(map(is_set, labels)):
            note_other_kind(client)
        with suppress(Forbidden):
            if not any(beat.role == "trainer" for beat in read_heartbeats(client.topology)):
                note("No trainer is running. They wait in Kafka for `streamclf trainer` or `streamclf up`.")
    if refused:
        raise typer.Exit(1)
