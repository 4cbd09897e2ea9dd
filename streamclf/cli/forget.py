"""`streamclf forget`"""

import math
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from streamclf.cli.flags import with_settings
from streamclf.cli.output import counted, local_time, print_table

if TYPE_CHECKING:
    from streamclf.topology.settings import Settings
    from streamclf.topology.topics import Topology


@with_settings()
def forget(
    settings: "Settings",
    id: Annotated[str | None, typer.Option(help="The document's id.")] = None,
    source: Annotated[str | None, typer.Option(help="Or a result's source.")] = None,
    text: Annotated[str | None, typer.Option(help="Or the text itself.")] = None,
) -> None:
    """Stop learning from a text or showing it, and list the topics that still hold a copy."""
    from streamclf.topology.client import Client

    with Client(settings) as client:
        change = client.training_set.forget(id=id, source=source, text=text)
        if change.examples:
            when = "Withdrew" if change.applied else "As soon as a trainer takes this in, it withdraws"
            print(f"{when} {counted(change.examples, 'example')} from the training set.")
        else:
            print("No example has exactly this text, so the training set is unchanged.")
        print("A document with exactly this text is kept out of the pool and the console's queue.")
        print("streamclf cannot delete single messages from Kafka. Where there are copies, they remain:")
        print_table(["topic", "may hold", "until"], _copies(client.topology))
    print(
        "Models hold no text, but those that learned it keep its hash and hashes of its terms. "
        f"They go once {settings.keep_models} newer models have been trained, unless a rollback holds one."
    )


def _copies(topology: "Topology") -> Iterator[tuple[str, str, str]]:
    from streamclf.kafka.topics import retention

    settings = topology.settings
    result = (
        "the whole record" if settings.enrich else "the text" if settings.include_text else "its id and meta"
    )
    places = {
        settings.examples_topic: "the text",
        settings.feedback_topic: "the text",
        settings.documents_topic: "the document",
        settings.review_topic: "the text" if settings.include_text else "its first 200 characters",
        settings.results_topic: result,
        settings.dead_letters_topic: "refused copies",
    }
    for topic, what in places.items():
        if (kept := retention(topology.cluster, topic)) is None:
            until = "unknown: the cluster does not say"
        elif kept.compacted and topic != settings.examples_topic:
            until = "its key is written again: the topic is compacted"
        elif math.isinf(kept.seconds):
            until = (
                f"no limit: set {'max.compaction.lag.ms' if kept.compacted else 'retention.ms'} on the topic"
            )
        else:
            # The trainer prompts compaction once an hour.
            left = timedelta(seconds=min(kept.seconds, 1e10), hours=kept.compacted)
            until = local_time(datetime.now(UTC) + left) + ", if a trainer runs" * kept.compacted
        yield topic, what, until
    if settings.label_topics:
        yield f"{settings.prefix}.label.*", result, "those topics' retention"
