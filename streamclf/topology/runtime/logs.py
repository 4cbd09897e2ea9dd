"""Logging for services: a line an event, as text or JSON. No caller logs a document or a secret."""

import json
import logging
import sys
import traceback
from datetime import UTC, datetime


class _Formatter(logging.Formatter):
    def __init__(self, service: str, as_json: bool) -> None:
        super().__init__()
        self._service = service
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "service": self._service,
            "message": record.getMessage(),
        }
        if record.exc_info and record.exc_info[0]:
            # An exception's own words may quote a document, so only its kind and place are kept.
            entry["traceback"] = (
                "".join(traceback.format_tb(record.exc_info[2])) + record.exc_info[0].__name__
            )
        if self._as_json:
            return json.dumps(entry, ensure_ascii=False)
        line = "{time} {level:7} {service}: {message}".format(**entry)
        return f"{line}\n{entry['traceback']}" if "traceback" in entry else line


def configure_logs(service: str, log_format: str) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter(service, log_format == "json"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("streamclf").setLevel(logging.INFO)
    logging.captureWarnings(True)
    # A malformed request is its sender's fault, and is answered with 400.
    logging.getLogger("aiohttp.server").addFilter(_is_ours)


def _is_ours(record: logging.LogRecord) -> bool:
    from aiohttp.http import HttpProcessingError

    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))
