"""The server's OpenAPI description. Documents and results are described by their own types."""

from importlib.metadata import version
from typing import Any

import msgspec

from streamclf.model.results import Result
from streamclf.serve.bodies import MOST_DOCUMENTS
from streamclf.topology.messages import Document
from streamclf.topology.settings import Settings

_REFUSALS = {
    400: "The body is cut off, or does not fit its Content-Encoding.",
    401: "The token is missing or wrong.",
    403: "The request came from another site's page, or under an unknown host name.",
    408: "The body took too long to arrive.",
    413: "The body, the document or the array is too large.",
    415: "The body is a form.",
    422: "The document cannot be read. The code is a dead letter's reason.",
    503: "There is no model yet, or the server is busy with files. Try again.",
}


def openapi(settings: Settings, needs_token: bool) -> dict[str, Any]:
    [result], schemas = msgspec.json.schema_components([Result], ref_template="#/components/schemas/{name}")
    text = {"type": "string"}
    schemas["Refusal"] = {
        "type": "object",
        "required": ["code", "message"],
        "properties": {"code": text, "message": text},
    }
    schemas["Document"] = Document.model_json_schema()
    fields = schemas["Document"]["properties"]
    fields |= {settings.id_field: fields.pop("id")} | dict.fromkeys(settings.text_fields, fields.pop("text"))
    document, refusal = ({"$ref": f"#/components/schemas/{name}"} for name in ("Document", "Refusal"))
    documents = {"type": "array", "items": {"anyOf": [document, text]}, "maxItems": MOST_DOCUMENTS}
    results = {"type": "array", "items": {"anyOf": [result, refusal]}}
    answered = "A result. For an array, a result or a refusal for each document, in order."
    classify = {
        "operationId": "classify",
        "summary": "Label a document, or an array of them",
        "security": [{"token": []}] * needs_token,
        "parameters": [
            {
                "name": "id",
                "in": "query",
                "description": "For a single document that has none.",
                "schema": text,
            }
        ],
        "requestBody": {
            "required": True,
            "content": {
                "application/json": {"schema": {"oneOf": [document, documents]}},
                "text/plain": {"schema": text},
                "application/octet-stream": {},
            },
        },
        "responses": {"200": _json(answered, {"oneOf": [result, results]})}
        | {str(status): _json(meaning, refusal) for status, meaning in _REFUSALS.items()},
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "streamclf", "version": version("streamclf")},
        "paths": {
            "/classify": {"post": classify},
            "/livez": _page("The server runs."),
            "/readyz": _page("It has a model.", **{"503": {"description": "It has none yet."}}),
            "/metrics": _page("For Prometheus."),
        },
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _json(description: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def _page(description: str, **others: Any) -> dict[str, Any]:
    return {
        "get": {"responses": {"200": {"description": description, "content": {"text/plain": {}}}} | others}
    }
