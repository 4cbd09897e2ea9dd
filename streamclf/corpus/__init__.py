"""Labelled files in and out, and the documents to classify."""

from streamclf.corpus.inputs import Input, read_inputs
from streamclf.corpus.reader import Corpus, LabelledText, open_corpus, read_corpus
from streamclf.corpus.report import CorpusWarning, Report
from streamclf.corpus.writer import write_corpus

__all__ = [
    "Corpus",
    "CorpusWarning",
    "Input",
    "LabelledText",
    "Report",
    "open_corpus",
    "read_corpus",
    "read_inputs",
    "write_corpus",
]
