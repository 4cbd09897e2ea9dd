"""FastAPI on uvicorn, with uvloop and httptools, around fastText. Its arguments are a corpus and a port.

It is written for speed within FastAPI: handlers are async, so there is no thread pool; there is no access
log; and results are encoded by msgspec, so FastAPI checks no response.
"""

import gc
import sys

import uvicorn
from fastapi import FastAPI, Response
from pydantic import BaseModel

from benchmarks.rivals import classifiers
from benchmarks.rivals.job import REVIEW_UNDER, Result, encode

top_three = classifiers.fasttext(sys.argv[1])
app = FastAPI()


class Document(BaseModel):
    id: str
    text: str
    meta: dict | None = None


@app.post("/classify")
async def classify(body: Document | list[Document]):
    documents = body if isinstance(body, list) else [body]
    labels, probabilities = top_three([document.text for document in documents])
    results = [
        Result(d.id, a, p, p < REVIEW_UNDER, {a: p, b: q, c: r}, "model", "1", "request/0/0", d.meta)
        for d, (a, b, c), (p, q, r) in zip(documents, labels, probabilities, strict=True)
    ]
    return Response(encode(results if documents is body else results[0]), media_type="application/json")


gc.set_threshold(100_000)
uvicorn.run(
    app, port=int(sys.argv[2]), loop="uvloop", http="httptools", access_log=False, log_level="warning"
)
