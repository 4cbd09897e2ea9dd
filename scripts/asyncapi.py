"""Print the AsyncAPI document, from the message schemas: python scripts/asyncapi.py > docs/asyncapi.yaml"""

import sys
from importlib.metadata import version
from typing import get_args

import msgspec
import yaml
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from streamclf.errors import Reason
from streamclf.model.results import Result, Review
from streamclf.topology import dead_letters, messages
from streamclf.topology.settings import Settings

MODELS = messages.Document, messages.Feedback, messages.Command
TEXT = {"type": "string"}
BYTES = {"type": "string", "format": "binary"}
TRACE = dict.fromkeys(messages.TRACE_HEADERS, TEXT)
RESULTS = ["Result", "EnrichedRecord"]

# Channel: what streamclf does with it, its messages, and what it is for.
CHANNELS = {
    "documents": (
        "receive",
        ["Document", "RegistryRecord", "File", "PlainText"],
        "What is to be classified.",
    ),
    "results": ("send", RESULTS, "A result for each document, and another whenever a person labels it."),
    "review": ("send", ["Review"], "Uncertain results, and a random sample of all."),
    "label.{name}": ("send", RESULTS, "One label's confident results, with the setting label_topics."),
    "feedback": ("receive", ["Feedback", "Command"], "People's labels, and changes to the training set."),
    "dead-letters": ("send", ["DeadLetter"], "Refused documents and feedback."),
}
PARAMETERS = {
    "prefix": {"description": "The setting prefix.", "default": Settings().prefix},
    "name": {"description": "The label, or its spelling in ASCII. `streamclf status` lists the topics."},
}


class Schemas(GenerateJsonSchema):
    def field_title_should_be_set(self, schema):
        return False

    def tagged_union_schema(self, schema):
        # pydantic writes OpenAPI's kind of discriminator, which AsyncAPI does not have.
        return {"oneOf": super().tagged_union_schema(schema)["oneOf"]}


def ref(*path):
    return {"$ref": "#/" + "/".join(path)}


def message(summary, content_type, payload, key, headers, required=()):
    return {
        "summary": summary,
        "contentType": content_type,
        "headers": {"type": "object", "properties": headers} | ({"required": required} if required else {}),
        "payload": payload,
        "bindings": {"kafka": {"key": TEXT | {"description": key}}},
    }


def all_messages():
    def of(model, *rest):
        schema = ref("components", "schemas", model.__name__)
        return message(model.__doc__, "application/json", schema, *rest)

    the_id, any_key = "The id, unless the value gives one.", "Any; one key keeps messages in order."
    correction = {
        messages.CORRECTION_HEADER: TEXT | {"description": "Present on each later answer to a document."}
    }
    corpus = {"enum": ["more", "last"], "description": "Marks the rows of a corpus, and its last."}
    notes = {
        dead_letters.REASON: TEXT | {"enum": list(get_args(Reason))},
        dead_letters.MESSAGE: TEXT | {"description": "The cause, in words."},
        dead_letters.SOURCE: TEXT | {"description": "The original, as topic/partition/offset."},
    }
    omitted = {dead_letters.OMITTED: TEXT | {"description": "Present where the value was too big to copy."}}
    omitted[dead_letters.FINGERPRINT] = TEXT | {"description": "Tells the original from a later one there."}
    omitted[dead_letters.CODE] = TEXT | {"description": "The cause as JSON: its code and its values."}
    binary = "application/octet-stream"
    return {
        "Document": of(messages.Document, the_id, TRACE),
        "RegistryRecord": message(
            "Avro, Protobuf or JSON Schema, with the setting schema_registry_url.",
            binary,
            BYTES,
            the_id,
            TRACE,
        ),
        "File": message("A DOC, DOCX, WPS, PDF, RTF, ODT, HTML or TXT file.", binary, BYTES, the_id, TRACE),
        "PlainText": message("A text, in UTF-8.", "text/plain", TEXT, the_id, TRACE),
        "Result": of(Result, "The id.", TRACE | correction),
        "EnrichedRecord": message(
            "With the setting enrich: the document's record and headers, and a Result as its last field.",
            "application/json",
            {"type": "object", "description": "The setting enrich names the field."},
            "The document's own.",
            correction,
        ),
        "Review": of(Review, "The id.", TRACE),
        "Feedback": of(messages.Feedback, any_key, {messages.CORPUS_HEADER: TEXT | corpus}),
        "Command": of(messages.Command, any_key, {messages.COMMAND_HEADER: TEXT}, [messages.COMMAND_HEADER]),
        "DeadLetter": message(
            "The original's value and headers.", binary, BYTES, "The original's.", notes | omitted, [*notes]
        ),
    }


def document():
    _, schemas = models_json_schema(
        [(model, "validation") for model in MODELS],
        ref_template="#/components/schemas/{model}",
        schema_generator=Schemas,
    )
    _, results = msgspec.json.schema_components([Result, Review], ref_template="#/components/schemas/{name}")
    channels, operations = {}, {}
    for suffix, (action, names, description) in CHANNELS.items():
        channel, address = suffix.partition(".")[0], "{prefix}." + suffix
        channels[channel] = {
            "address": address,
            "description": description,
            "parameters": {name: about for name, about in PARAMETERS.items() if f"{{{name}}}" in address},
            "messages": {name: ref("components", "messages", name) for name in names},
        }
        operations[f"{action}-{channel}"] = {"action": action, "channel": ref("channels", channel)}
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "streamclf",
            "version": version("streamclf"),
            "description": "A text classifier that lives on Kafka. Delivery is at least once.",
        },
        "servers": {"local": {"host": Settings().brokers, "protocol": "kafka"}},
        "channels": channels,
        "operations": operations,
        "components": {"messages": all_messages(), "schemas": schemas["$defs"] | results},
    }


class Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data):
        return True


if __name__ == "__main__":
    print("# Made by scripts/asyncapi.py. Change the messages in the source, and run that again.")
    yaml.dump(document(), sys.stdout, Dumper, sort_keys=False, width=110)
