"""The compiled Protobuf program against Protobuf's own parser."""

import base64
import itertools
import json

from google.protobuf import json_format
from hypothesis import given, settings
from hypothesis import strategies as st

from streamclf.topology.codec.packed import Packed
from streamclf.topology.codec.records.protobuf import ProtobufReader
from tests.support.schema_registry import protobuf_class

SCALARS = {
    **dict.fromkeys(["int32", "sint32", "sfixed32"], st.integers(-(2**31), 2**31 - 1)),
    **dict.fromkeys(["int64", "sint64", "sfixed64"], st.integers(-(2**63), 2**63 - 1)),
    **dict.fromkeys(["uint32", "fixed32"], st.integers(0, 2**32 - 1)),
    **dict.fromkeys(["uint64", "fixed64"], st.integers(0, 2**64 - 1)),
    "float": st.floats(width=32),
    "double": st.floats(),
    "bool": st.booleans(),
    "string": st.text(st.characters(codec="utf-8") | st.sampled_from('"\\\0\n[{'), max_size=40),
    "bytes": st.binary(max_size=4),
    "enum": st.sampled_from([0, 3]),
}
FIELDS = "\n".join(
    f'field {{ name: "{name}{kind}" number: {100 - 2 * number - bool(name)} type: TYPE_{kind.upper()} {more} '
    + ('type_name: "State" }' if kind == "enum" else "}")
    for number, kind in enumerate(SCALARS)
    for name, more in (("", ""), ("many_", "label: LABEL_REPEATED"))
)
NODE = protobuf_class(
    "Node",
    f"""
    name: "node.proto" syntax: "proto3" dependency: "google/protobuf/duration.proto"
    enum_type {{ name: "State" value {{ name: "OPEN" number: 0 }} value {{ name: "SHUT" number: 3 }} }}
    message_type {{ name: "Node" {FIELDS}
      field {{ name: "next" number: 1 type: TYPE_MESSAGE type_name: "Node" }}
      field {{ name: "children" number: 2 type: TYPE_MESSAGE type_name: "Node" label: LABEL_REPEATED }}
      field {{ name: "took" number: 3 type: TYPE_MESSAGE type_name: ".google.protobuf.Duration" }}
    }}""",
)
READER = ProtobufReader(base64.b64encode(NODE.DESCRIPTOR.file.serialized_pb).decode(), {}, 2**20)
OWN = SCALARS | {f"many_{kind}": st.lists(values, max_size=2) for kind, values in SCALARS.items()}
LEAF = st.fixed_dictionaries({}, optional=OWN | {"took": st.just({"seconds": 3})})
TREE = st.builds(
    lambda leaf, inner: NODE(**leaf, **inner),
    LEAF,
    st.fixed_dictionaries({}, optional={"next": LEAF, "children": st.lists(LEAF, max_size=2)}),
)


@given(st.lists(TREE, min_size=1, max_size=2), st.randoms(use_true_random=True))
@settings(max_examples=40)
def test_the_compiled_protobuf_reader_agrees_with_the_parser(nodes, random):
    whole = [b"\0" + node.SerializeToString() for node in nodes]
    records = READER.as_json(whole)
    assert isinstance(records, Packed), "the parser was needed"
    assert list(map(json.loads, records)) == [json.loads(READER.parsed(data)) for data in whole]
    for data in whole * 15:
        at = random.randrange(len(data))
        damaged = data[:at] + random.randbytes(random.randrange(3)) + data[at + 1 :]
        [_, found], expected = READER.as_json([data, damaged]), READER.parsed(damaged)
        # The program leaves it to the JSON's reader to refuse a string that is not UTF-8.
        if isinstance(found, bytes) and found == found.decode(errors="replace").encode():
            assert json.loads(found) == json.loads(expected)


def test_what_the_program_leaves_is_parsed():
    first, second = NODE(string="a").SerializeToString(), NODE(int32=1, enum=7).SerializeToString()
    unknown = b"\x20\x01"
    for data in (first + second, second + first, unknown + first + second):
        [record] = map(json.loads, READER.as_json([b"\0" + data]))
        assert (record["string"], record["int32"], record["enum"]) == ("a", 1, 7)


def test_of_a_oneofs_members_the_last_on_the_wire_wins():
    kind = protobuf_class(
        "Note",
        """name: "note.proto" syntax: "proto3"
        message_type { name: "Note" oneof_decl { name: "body" } oneof_decl { name: "sender" }
          field { name: "text" number: 1 type: TYPE_STRING oneof_index: 0 }
          field { name: "quoted" number: 2 type: TYPE_MESSAGE type_name: "Note" oneof_index: 0 }
          field { name: "user" number: 3 type: TYPE_INT32 oneof_index: 1 }
          field { name: "replies" number: 4 type: TYPE_MESSAGE type_name: "Note" label: LABEL_REPEATED }
          field { name: "html" number: 5 type: TYPE_STRING oneof_index: 0 }
          field { name: "robot" number: 6 type: TYPE_BOOL oneof_index: 1 } }""",
    )
    reader = ProtobufReader(base64.b64encode(kind.DESCRIPTOR.file.serialized_pb).decode(), {}, 2**20)
    inner = {"html": "c", "user": 2}
    values = {"text": "a", "quoted": inner, "user": 1, "replies": [inner] * 2, "html": "b", "robot": True}
    for names in itertools.permutations(values, 3):
        merged = b"".join(kind(**{name: values[name]}).SerializeToString() for name in names)
        parsed = kind.FromString(merged)
        expected = json_format.MessageToDict(parsed, always_print_fields_with_no_presence=True)
        as_reply = b"\x22%c%b" % (len(merged), merged)
        records = reader.as_json([b"\0" + merged, b"\0" + as_reply])
        assert list(map(json.loads, records)) == [expected, {"replies": [expected]}]
        records = reader.as_json([b"\0" + parsed.SerializeToString()] * 2)
        assert isinstance(records, Packed), "the parser was needed"
        assert list(map(json.loads, records)) == [expected] * 2


def test_a_time_that_json_cannot_spell_keeps_its_fields():
    kind = protobuf_class(
        "Event",
        """name: "event.proto" syntax: "proto3" dependency: "google/protobuf/timestamp.proto"
        message_type { name: "Event"
          field { name: "at" number: 1 type: TYPE_MESSAGE type_name: ".google.protobuf.Timestamp" } }""",
    )
    reader = ProtobufReader(base64.b64encode(kind.DESCRIPTOR.file.serialized_pb).decode(), {}, 2**20)
    batch = [b"\0" + kind(at={"seconds": seconds}).SerializeToString() for seconds in (17 * 10**11, 60)]
    assert list(map(json.loads, reader.as_json(batch))) == [
        {"at": {"seconds": 1_700_000_000_000, "nanos": 0}},
        {"at": "1970-01-01T00:01:00Z"},
    ]
