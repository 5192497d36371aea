"""The prototext reader, with protobuf's own parser as the oracle."""

import json

import pytest
from google.protobuf import text_format
from google.protobuf.descriptor import FieldDescriptor as Field
from hypothesis import given
from hypothesis import strategies as st

from dumpgraph import DumpgraphError
from dumpgraph.frontends.lbann.text.legacy_schema import get_legacy_field_names
from dumpgraph.frontends.lbann.text.tree import NumberList
from dumpgraph.frontends.lbann.text_reader import read_text
from dumpgraph.schema import experiment_pb2, layer_pb2, operators_pb2
from tests.support import (
    SAMPLES,
    build_graph,
    format_constant,
    format_layer,
    format_model,
    format_operator,
    list_problems,
)


def parse_and_reassemble(text):
    """Return the parsed experiment as the single message that protobuf would produce."""
    experiment = read_text(text, "file")
    assert experiment.diagnostics == []
    message = experiment.message
    for name, parents, children, weights, spec, _ in zip(*experiment.layers.get_columns(), strict=True):
        assert not spec.diagnostics
        message.model.layer.add(name=name, parents=parents, children=children, weights=weights).MergeFrom(spec.message)
    for entry in experiment.weights:
        added = message.model.weights.add()
        added.MergeFrom(entry.message)
        added.name = entry.name
        if entry.unparsed_values:
            added.initializer.value_initializer.values[:] = entry.read_values()
    return message


def parse_with_protobuf(text):
    # Our messages are in a package of their own, so that LBANN's can be imported beside them.
    parsed = text_format.Parse(text.replace("/lbann_data.", "/dumpgraph.lbann."), experiment_pb2.Experiment())
    operators = [op for each in parsed.model.layer for op in each.operator_layer.ops]
    for holder in (*operators, parsed.trainer.training_algorithm, parsed.training_algorithm):
        if holder.parameters.type_url:
            holder.parameters.type_url = holder.parameters.type_url.replace("/dumpgraph.lbann.", "/lbann_data.")
    return parsed


class TextGenerator:
    """Random text for a message, in every spelling that the format allows."""

    def __init__(self, random):
        self.random = random

    def generate_whitespace(self):
        return self.random.choice([" ", " ", " ", "\n", "\t", "\r\n", "  ", ' # a "comment" {\n'])

    def generate_string(self):
        letters = ["a", "b7", "_", "é", "名", "#", "{", "}", r"\\", r"\"", r"\'", r"\x41", r"\101", r"\303\251", ":"]
        pieces = [
            quote + "".join(self.random.choices(letters, k=self.random.randint(1, 3))) + "z" + quote
            for quote in self.random.choices('""\'', k=self.random.choice([1, 1, 1, 2]))
        ]
        return self.generate_whitespace().join(pieces)

    def generate_scalar(self, field):
        choose = self.random.choice
        if field.enum_type:
            value = choose(field.enum_type.values)
            return choose([value.name, str(value.number)])
        if field.type in (Field.TYPE_STRING, Field.TYPE_BYTES):
            return self.generate_string()
        if field.type == Field.TYPE_BOOL:
            return choose(["true", "false", "True", "f", "t", "1", "0"])
        if field.type in (Field.TYPE_FLOAT, Field.TYPE_DOUBLE):
            return choose(["1", "-2.5", "1e-3", "0.5f", ".25", "3.", "inf", "-Infinity", "1E+2"])
        return choose(
            ["0", "7", "0x1F", "017", "123456"] + ["-3"] * (field.type in (Field.TYPE_INT32, Field.TYPE_INT64))
        )

    def generate_value(self, field, depth):
        if field.message_type is None:
            return self.generate_scalar(field)
        opener, closer = self.random.choice(["{}", "{}", "<>"])
        return opener + self.generate_whitespace() + self.generate_fields(field.message_type, depth + 1) + closer

    def generate_field(self, field, depth):
        count = self.random.randint(1, 3) if field.is_repeated else 1
        values = [self.generate_value(field, depth) for _ in range(count)]
        if field.is_repeated and self.random.random() < 0.3:
            values = [f"[{f',{self.generate_whitespace()}'.join(values)}]"]
        return "".join(
            field.name
            + (":" if field.message_type is None or value[0] == "[" else self.random.choice(["", ":"]))
            + self.generate_whitespace()
            + value
            + self.random.choice(["", "", "", ",", ";"])
            + self.generate_whitespace()
            for value in values
        )

    def generate_fields(self, descriptor, depth):
        if descriptor.name == "Any":
            chosen = self.random.choice(list(operators_pb2.DESCRIPTOR.message_types_by_name.values())[1:])
            return f"[type.googleapis.com/lbann_data.{chosen.name}] {{ {self.generate_fields(chosen, depth + 1)} }}"
        if depth > 6:
            return ""
        # Where legacy releases gave a string another meaning, the stock parser is no oracle.
        legacy_names = set(get_legacy_field_names(descriptor.name)) - {"parents", "children", "weights"} | {"values_d"}
        usable = [
            field
            for field in descriptor.fields
            if getattr(field.message_type, "name", "") != "Skipped"
            and not (field.name in legacy_names and (field.type == Field.TYPE_STRING or field.name == "values_d"))
        ]
        chosen = {
            field.containing_oneof or field: field for field in self.random.choices(usable or [], k=4 * bool(usable))
        }
        return "".join(self.generate_field(field, depth) for field in chosen.values())

    def generate_experiment(self):
        model = experiment_pb2.Model.DESCRIPTOR
        others = [field for field in experiment_pb2.Experiment.DESCRIPTOR.fields if field.name != "model"]
        canonical_layer = (
            f'layer {{\n name: "n"\n parents: "p"\n {self.generate_field(self.random.choice(TYPES), 2)} }}\n'
        )
        entries = [self.generate_field(model.fields_by_name[name], 1) for name in ("layer", "weights", "layer")] + [
            canonical_layer
        ] * 2
        self.random.shuffle(entries)
        return f"model {{ {''.join(entries)} }}" + self.generate_field(self.random.choice(others), 0)


TYPES = layer_pb2.Layer.DESCRIPTOR.oneofs_by_name["layer_type"].fields


@given(st.randoms(use_true_random=True))
def test_random_text_matches_protobuf(random):
    text = TextGenerator(random).generate_experiment()
    assert parse_and_reassemble(text) == parse_with_protobuf(text)


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*.prototext")), ids=lambda path: path.stem)
def test_samples_match_protobuf(path):
    assert parse_and_reassemble(path.read_text()) == parse_with_protobuf(path.read_text())


def test_any_as_url_and_bytes():
    payload = "".join(f"\\{byte:03o}" for byte in operators_pb2.ScaleOperator(constant=2.5).SerializeToString())
    packed = f'type_url: "type.googleapis.com/lbann_data.ScaleOperator" value: "{payload}"'
    graph = build_graph(
        format_constant("c", "3"),
        format_layer("packed", f"operator_layer {{ ops {{ parameters {{ {packed} }} }} }}", "c"),
        format_layer("expanded", format_operator("Scale", "constant: 2.5"), "c"),
    )
    assert [each.op.label for each in graph.layers[1:]] == ["Scale 2.5"] * 2


def test_layer_line_numbers():
    text = format_model(
        format_constant("a", "3"),
        "\n# note\n",
        format_layer("b", "\nrelu {}\n", "a"),
        format_layer("c", "relu {}", "b"),
    )
    assert read_text(text, "file").layers.lines == [2, 5, 8]


def test_value_lists_are_parsed_lazily():
    values = "values: 0.5\n" * 1000
    [entry] = read_text(
        f'model {{ weights {{ name: "w" initializer {{ value_initializer {{ {values} }} }} }} }}', "f"
    ).weights
    assert [type(field.value) for field in entry.unparsed_values] == [NumberList]
    assert entry.count_values() == {"values": 1000}
    assert entry.read_values() == [0.5] * 1000


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('model {\n name: "open\n}', 'file:2: error: the string "open is not closed'),
        ("model {\n layer {\n relu {}\n", 'file:2: error: the file ends before "layer" is closed'),
        ("model { }\n}", "file:2: error: expected a field name"),
        ("model { name }", 'expected ":" or "{" after "name"'),
        ("model { layer { parents: ['a' 'b', ] } }", 'expected a value in the list "parents"'),
        ("a {" * 200, "nested more than 100 deep"),
        ("{" * 1_000_000, "file:1: error: expected a field name"),
        ('model {}\nlayer { name: "a" relu {} }', "file:2: error: a layer is outside model"),
    ],
    ids=lambda value: json.dumps(value[:24]),
)
def test_syntax_errors(text, message):
    with pytest.raises(DumpgraphError) as raised:
        read_text(text, "file")
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("fully_connected { num_neuron: 3 }", 'unknown field "num_neuron"; did you mean "num_neurons"?'),
        ("fully_connected { num_neurons: 3 num_neurons: 4 }", 'gives "num_neurons" twice'),
        ("relu {} softmax {}", 'gives both "relu" and "softmax"'),
        ("fully_connected { num_neurons: 2.5 }", "expects an integer"),
        ("fully_connected { num_neurons: 1 has_bias: yes }", "expects true or false"),
        ("relu {} datatype: FLOT", 'did you mean "FLOAT"?'),
        ("convolution { num_dims: 1 kernel_size: 1 out_channels: 1 groups: 2 }", "expects groups { value: ... }"),
    ],
)
def test_invalid_field_in_layer(body, message):
    [diagnostic] = list_problems(format_constant("c", "2x4"), format_layer("x", body, "c"))
    assert diagnostic.startswith("3: error:")
    assert message in diagnostic


def test_invalid_field_outside_layer():
    first, second = list_problems(
        format_constant("c", "1"), before="trainer { mini_batch_size: 1 mini_batch_size: 2\nzzz: 1 }"
    )
    assert first == '1: warning: trainer gives "mini_batch_size" twice; the last one is used'
    assert second == '2: warning: trainer has an unknown field "zzz", which is ignored'


def test_unsupported_callbacks_are_silent():
    assert list_problems("callback { print { interval: 1 } } callback { timer {} }\n", format_constant("c", "1")) == []
