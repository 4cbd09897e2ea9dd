"""A stand-in for a Schema Registry on loopback, and producers that use confluent-kafka's own serializers.

It answers the requests of the registry's REST reference that serializers and readers make. It checks no
schema and no compatibility, and it takes a Protobuf schema only in the serialized form.
"""

import base64
import json
import re
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory, text_format


class StandInRegistry:
    """`login` is "user:password". While `away`, it hangs up on every request."""

    def __init__(self, login=None):
        self.login, self.away = login, False
        self._schemas, self._subjects = [], {}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Requests)
        self._server.registry = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.client = SchemaRegistryClient(
            {"url": self.url} | ({"basic.auth.user.info": login} if login else {})
        )

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def avro(self, schema, **options):
        """A function from a record to a message's value. `schema` is a dictionary, or a Schema."""
        text = json.dumps(schema) if isinstance(schema, dict | list) else schema
        return _writer(AvroSerializer(self.client, text, conf=options))

    def json_schema(self, schema, **options):
        return _writer(JSONSerializer(json.dumps(schema), self.client, conf=options))

    def protobuf(self, kind, **options):
        """`kind` is a message's class. A record is one of its instances, or a dictionary."""
        write = _writer(ProtobufSerializer(kind, self.client, options))
        return lambda record, headers=None: write(
            json_format.ParseDict(record, kind()) if isinstance(record, dict) else record, headers
        )

    def answer(self, method, path, query, body):
        if path == "/schemas/types":
            return 200, ["AVRO", "JSON", "PROTOBUF"]
        if match := re.fullmatch(r"/schemas/(id|guid)s/([^/]+)", path):
            found = [each for each in self._schemas if str(each[match[1]]) == match[2]]
            return (200, _shown(found[0], query)) if found else _error(40403, "Schema not found")
        if not (match := re.fullmatch(r"/subjects/([^/]+)(/versions)?(?:/(\d+|latest))?", path)):
            return 404, {"error_code": 404, "message": "HTTP 404 Not Found"}
        subject = unquote(match[1])
        if method == "POST":
            given = {name: body[name] for name in ("schema", "schemaType", "references") if body.get(name)}
            if given.get("schemaType") == "AVRO":
                del given["schemaType"]
            if match[2]:
                return 200, self._register(subject, given)
        if not (versions := self._subjects.get(subject)):
            return _error(40401, f"Subject '{subject}' not found.")
        for number, each in reversed(list(enumerate(versions, 1))):
            if _same(each, given) if method == "POST" else match[3] in ("latest", str(number)):
                return 200, _shown(each, query) | {"subject": subject, "version": number}
        return _error(40403, "Schema not found") if method == "POST" else _error(40402, "Version not found.")

    def _register(self, subject, given):
        if not (found := next((each for each in self._schemas if _same(each, given)), None)):
            self._schemas.append(found := given | {"id": len(self._schemas) + 1, "guid": str(uuid.uuid4())})
        if found not in (versions := self._subjects.setdefault(subject, [])):
            versions.append(found)
        return {"id": found["id"], "guid": found["guid"]}


def protobuf_class(name, *files):
    """The class of a message, with no protoc. Each file is a FileDescriptorProto in the text format."""
    pool = descriptor_pool.DescriptorPool()
    for text in files:
        file = text_format.Parse(text, descriptor_pb2.FileDescriptorProto())
        for needed in file.dependency:
            if needed.startswith(("google/", "confluent/")):
                pool.AddSerializedFile(descriptor_pool.Default().FindFileByName(needed).serialized_pb)
        pool.AddSerializedFile(file.SerializeToString())
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))


def _writer(serializer):
    return lambda record, headers=None: serializer(
        record, SerializationContext("tickets", MessageField.VALUE, headers)
    )


def _same(stored, given):
    return {name: value for name, value in stored.items() if name not in ("id", "guid")} == given


def _shown(schema, query):
    """A registry gives a Protobuf schema as the text of a .proto file, unless it is asked otherwise."""
    if schema.get("schemaType") == "PROTOBUF" and query.get("format") != ["serialized"]:
        return schema | {"schema": 'syntax = "proto3";\n'}
    return schema


def _error(code, message):
    return code // 100, {"error_code": code, "message": message}


class _Requests(BaseHTTPRequestHandler):
    def do_GET(self):
        registry, url = self.server.registry, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if registry.away:
            return
        login = registry.login and f"Basic {base64.b64encode(registry.login.encode()).decode()}"
        if login and self.headers.get("Authorization") != login:
            status, answer = 401, {"error_code": 401, "message": "Unauthorized"}
        else:
            status, answer = registry.answer(
                self.command, url.path, parse_qs(url.query), json.loads(body or "{}")
            )
        data = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/vnd.schemaregistry.v1+json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_GET

    def log_message(self, *_):
        pass
