"""`streamclf subjects`"""

from typing import TYPE_CHECKING

from streamclf.cli.flags import with_settings
from streamclf.cli.output import AsJson, counted, print_json, printable, progress
from streamclf.errors import SettingsError

if TYPE_CHECKING:
    from streamclf.topology.settings import Settings

_EXCERPT_CHARS = 60


@with_settings()
def subjects(settings: "Settings", as_json: AsJson = False) -> None:
    """Find subjects in the stream that have no label yet, with their words and examples."""
    from streamclf.topology.client import Client

    if not settings.pool_size:
        raise SettingsError("subjects are found in the pool, which pool_size=0 turns off")
    with Client(settings) as client, progress("Reading the stream"):
        every = client.pool.subjects(ignored=True)
        found = [each for each in every if not client.marks.ignoring(each.terms, each.keys)]
    if as_json:
        return print_json([subject.model_dump(mode="json") for subject in found])
    for subject in found:
        size = f"{counted(subject.size, 'document')}, {subject.share:.1%} of the pool"
        if trend := subject.trend:
            size += f"; {trend.recent:.1%} lately, {trend.earlier:.1%} before" + ": rising" * trend.rising
        print(printable(f"{' '.join(subject.terms)}  ({size})"))
        for example in subject.examples:
            print(printable(f"  {example.source}  {' '.join(example.text.split())[:_EXCERPT_CHARS]}"))
        print()
    if found:
        print("To teach one, label some of its documents: streamclf feedback send LABEL --source SOURCE")
    if closed := len(every) - len(found):
        print(f"Left out: {counted(closed, 'group')} marked as none of ours in the console.")
    if not every:
        print("The live model sees no group of documents that its labels do not cover.")
