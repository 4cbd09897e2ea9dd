"""Label the latest documents that the model is unsure of. Enter accepts, - skips, Ctrl-D ends.

python examples/annotate.py YOUR_NAME
"""

import sys
from contextlib import suppress

import streamclf

annotator = sys.argv[1]
with streamclf.Client() as client, suppress(EOFError, KeyboardInterrupt):
    for review in client.reviews(last=20, timeout=2):
        answer = input(f"{review.excerpt!r}\n  label [{review.label or '-'}]: ").strip() or review.label
        if answer and answer != "-":
            client.feedback(answer, source=review.source, annotator=annotator)
