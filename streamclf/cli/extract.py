"""`streamclf extract`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from streamclf.cli.corpora import Encoding
from streamclf.cli.output import AsJson, print_json, printable
from streamclf.errors import ExtractionError, StreamclfError


def extract(
    file: Annotated[Path, typer.Argument(help="A document, or - for standard input.", allow_dash=True)],
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Print the text of a document: Word, PDF, OFD, slides, a workbook, a mail, a scan, HTML or text."""
    from streamclf.corpus.source import InputFile, read_whole, recoded, text_of
    from streamclf.documents import Limits

    with InputFile(str(file)) as source:
        try:
            text = text_of(recoded(read_whole(source, Limits.max_bytes), encoding))
        except ExtractionError as error:
            if as_json:
                print_json({"file": source.name, "reason": error.reason, "message": str(error)})
            raise StreamclfError(printable(f"{source.name}: {error.reason}: {error}")) from None
    if as_json:
        print_json({"file": source.name, "text": text})
    elif sys.stdout.isatty():
        print("\n".join(printable(line.expandtabs()) for line in text.splitlines()))
    else:
        sys.stdout.buffer.write(text.encode() if text.endswith("\n") else f"{text}\n".encode())
        sys.stdout.buffer.flush()
