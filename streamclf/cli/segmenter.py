"""`streamclf segmenter`"""

from pathlib import Path
from typing import Annotated

import typer

from streamclf.cli.output import AsJson, print_json, printable, progress
from streamclf.cli.targets import check_target

_FORMS = 'One sentence on each line, with spaces between words, or {"words": [...]}.'


def segmenter(
    corpus: Annotated[Path, typer.Argument(help=_FORMS)],
    output: Annotated[Path, typer.Option("--output", "-o", help="The segmenter file to write.")],
    test: Annotated[
        Path | None, typer.Option(help="Score it, and the shipped one, on these other sentences.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Train the Tibetan word segmenter on your own sentences. The shipped one learned Classical Tibetan."""
    from streamclf.corpus.sentences import read_sentences
    from streamclf.learning.segmenter import (
        SHIPPED,
        encode_segmenter,
        read_segmenter,
        train_segmenter,
        word_f1,
    )

    check_target(output, "segmenter", lambda start: b'"crf_format"' in start)
    tested = list(read_sentences(test)) if test else []
    with progress("Training"):
        trained = train_segmenter(read_sentences(corpus))
    size = output.write_bytes(encode_segmenter(trained))
    own, shipped = (word_f1(each, tested) if tested else None for each in (trained, read_segmenter(SHIPPED)))
    if as_json:
        print_json({"segmenter": str(output), "bytes": size, "word_f1": own, "shipped_word_f1": shipped})
        return
    if tested:
        print(
            f"Word F1 on {len(tested):,} test sentences: {own:.3f}. The shipped segmenter's: {shipped:.3f}."
        )
    print(printable(f"Saved {output}, {size / 1e6:.1f} MB. To use it, put this in a recipe's file:"))
    print(printable(f"  tokenizer = {{ name = \"tibetan\", segmenter = '{output.resolve()}' }}"))
