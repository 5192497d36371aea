"""Generate random programs, mutate them, and write each as ONNX models in many spellings.

Every step maps one or two tensors of dims N x 4 x 4 to another, so any wiring is valid.
"""

import random
from dataclasses import dataclass, field, replace
from itertools import count, permutations

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

INPUT_COUNT = 2
MAX_BODY_DEPTH = 2
OPTIONS = {
    "unary": {"op_type": ["Relu", "Sigmoid", "Tanh", "Neg", "Abs", "Softsign", "Sin", "Identity"]},
    "slope": {"op_type": ["LeakyRelu", "Elu"], "alpha": [0.01, 1.0, 0.3]},
    "softmax": {"op_type": ["Softmax", "LogSoftmax"], "axis": [-1, 0, 1]},
    "binary": {"op_type": ["Add", "Sub", "Mul", "Max", "Min", "MatMul"], "swap": [False, True]},
    "scalar": {
        "op_type": ["Add", "Sub", "Mul"],
        "value": [0.5, 0.50001, -2.0],
        "dims": [(), (1,)],
        "swap": [False, True],
    },
    "bias": {"op_type": ["Add", "Mul"], "weights": [0, 1]},
    "linear": {"weights": [0, 1, 2], "transpose": [False, True], "swap": [False, True]},
    "clip": {"low": [None, 0.0, -0.5], "high": [None, 0.0, 0.5]},
    "reduce": {"op_type": ["ReduceMean", "ReduceMax", "ReduceSum"], "axes": [(1,), (2,), (1, 2)]},
    "transpose": {"perm": [(0, 1, 2), (0, 2, 1)]},
    "gather": {"axis": [1, 2], "indices": list(permutations(range(4)))},
    "shift": {"start": [0, 1], "before": [0, 1], "mode": ["constant", "edge", "reflect"], "value": [0.0, 1.0]},
    "regroup": {"dims": [(0, 2, 8), (0, 8, 2), (0, -1, 4), (0, 16)]},
    "split": {"axis": [1, 2], "sizes": [(1, 3), (2, 2), (3, 1)], "swap": [False, True]},
    "conv": {"weights": [0, 1], "pads": [(1, 1), (2, 0), (0, 2)]},
    "pool": {"count_include_pad": [0, 1], "pads": [(1, 0), (0, 1)]},
    "norm": {"weights": [0, 1], "epsilon": [1e-5, 0.1]},
    "mask": {"op_type": ["Add", "Where"], "diagonal": [0, 1, 2]},
    "cast": {"to": [TensorProto.FLOAT16, TensorProto.DOUBLE, TensorProto.INT32]},
    "if": {"threshold": [0.0, 5.0], "swap": [False, True]},
    "loop": {"trip_count": [1, 2, 3]},
}
BODY_COUNTS = {"if": 2, "loop": 1}


@dataclass(frozen=True)
class Step:
    family: str
    options: dict
    inputs: tuple[int, int]
    """Indices among the values that are visible so far."""
    bodies: tuple[Program, ...] = ()


@dataclass(frozen=True)
class Program:
    steps: tuple[Step, ...]
    outputs: tuple[int, ...]


def generate_step(rng, value_count, depth):
    family = rng.choice([name for name in OPTIONS if depth < MAX_BODY_DEPTH or name not in BODY_COUNTS])
    options = {name: rng.choice(values) for name, values in OPTIONS[family].items()}
    visible_count = value_count + (family == "loop")
    bodies = tuple(generate_program(rng, visible_count, depth + 1) for _ in range(BODY_COUNTS.get(family, 0)))
    return Step(family, options, (value_count - 1, rng.randrange(value_count)), bodies)


def generate_program(rng, value_count=INPUT_COUNT, depth=0):
    """Return a program that may read `value_count` outer values."""
    steps = [generate_step(rng, value_count + index, depth) for index in range(rng.randint(1, 3 if depth else 7))]
    steps = [replace(step, inputs=step.inputs[::-1]) if rng.random() < 0.2 else step for step in steps]
    last = value_count + len(steps) - 1
    has_second_output = not depth and len(steps) > 1 and rng.random() < 0.3
    return Program(tuple(steps), (last, rng.randrange(value_count, last)) if has_second_output else (last,))


def mutate_program(rng, program, value_count=INPUT_COUNT, depth=0):
    """Return `program` with one option, operator, edge, output or step of a body changed."""
    index = rng.randrange(len(program.steps))
    step = program.steps[index]
    visible_count = value_count + index
    mutation = rng.choice(["option"] * 4 + ["operator", "wiring", "outputs"] + ["body"] * 8 * len(step.bodies))
    if mutation == "outputs":
        candidates = range(value_count, value_count + len(program.steps))
        output_count = 1 if depth else rng.randint(1, min(2, len(candidates)))
        return replace(program, outputs=tuple(rng.sample(candidates, output_count)))
    if mutation == "option":
        name = rng.choice(list(step.options))
        values = [value for value in OPTIONS[step.family][name] if value != step.options[name]]
        step = replace(step, options=step.options | {name: rng.choice(values)})
    elif mutation == "operator":
        step = replace(generate_step(rng, visible_count, depth), inputs=step.inputs)
    elif mutation == "wiring":
        step = replace(step, inputs=(rng.randrange(visible_count), rng.randrange(visible_count)))
    else:
        bodies = list(step.bodies)
        body_index = rng.randrange(len(bodies))
        bodies[body_index] = mutate_program(rng, bodies[body_index], visible_count + (step.family == "loop"), depth + 1)
        step = replace(step, bodies=tuple(bodies))
    return replace(program, steps=(*program.steps[:index], step, *program.steps[index + 1 :]))


@dataclass
class ModelWriter:
    """Writes one model. With `rng`, every choice that does not affect the function is random."""

    is_symbolic: bool
    rng: random.Random | None = None
    depth: int = 0
    nodes: list = field(default_factory=list)
    initializers: list = field(default_factory=list)
    parameters: dict = field(default_factory=dict)
    counter: count = field(default_factory=count)

    def respells(self):
        return self.rng is not None and self.rng.random() < 0.5

    def create_name(self):
        return f"r{self.rng.randrange(1000)}_{next(self.counter)}" if self.rng else f"v{next(self.counter)}"

    def add_node(self, op_type, *inputs, defaults=frozendict(), output_count=1, **attributes):
        if op_type in ("Add", "Mul", "Max", "Min") and not self.depth and self.respells():
            inputs = inputs[::-1]
        stated = {name: value for name, value in attributes.items() if value != defaults.get(name)}
        stated |= {name: value for name, value in defaults.items() if name not in stated and self.respells()}
        outputs = [self.create_name() for _ in range(output_count)]
        self.nodes.append(helper.make_node(op_type, inputs, outputs, **stated))
        if self.respells():
            self.nodes[-1].attribute.reverse()
        return outputs[0] if output_count == 1 else outputs

    def add_constant(self, value, dtype=np.int64):
        if value is None:
            return ""
        if self.respells():
            return self.add_node("Constant", value=numpy_helper.from_array(np.array(value, dtype)))
        self.initializers.append(numpy_helper.from_array(np.array(value, dtype), self.create_name()))
        return self.initializers[-1].name

    def get_parameter(self, key, *dims):
        if (key, dims) not in self.parameters:
            # `key` only decides which layers share weights. A respelling is also retrained.
            seed = self.rng.randrange(1 << 30) if self.rng else len(self.parameters)
            array = np.random.default_rng(seed).normal(0, 0.5, dims).astype(np.float32)
            self.parameters[key, dims] = numpy_helper.from_array(array, self.create_name())
        return self.parameters[key, dims].name

    def write_model(self, program):
        batch = ("N" if self.rng is None else self.rng.choice(["batch", "batch size"])) if self.is_symbolic else 2
        names = [self.create_name() for _ in range(INPUT_COUNT)]
        inputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, [batch, 4, 4]) for name in names]
        # One product tells how the exporter stores parameters.
        projected = self.add_node("MatMul", names[1], self.get_parameter(9, 4, 4))
        outputs = self.write_steps(program, [names[0], projected])
        if self.respells():
            self.nodes[:0] = [
                helper.make_node("Constant", [], [each.name], value=each) for each in self.parameters.values()
            ]
        else:
            self.initializers += self.parameters.values()
        graph = helper.make_graph(self.order_nodes(), "net", inputs, declare_values(outputs), self.initializers)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)])

    def write_steps(self, program, outer_values):
        values = list(outer_values)
        for step in program.steps:
            values.append(self.write_step(step, values))
        return [values[index] for index in program.outputs]

    def write_body(self, program, values, *, is_loop=False):
        outer_nodes = self.nodes
        self.nodes = []
        self.depth += 1
        inputs = []
        conditions = []
        if is_loop:
            iteration, condition, state = (self.create_name() for _ in range(3))
            inputs = [
                *declare_values([iteration], TensorProto.INT64),
                *declare_values([condition], TensorProto.BOOL),
                *declare_values([state]),
            ]
            conditions = declare_values([self.add_node("Identity", condition)], TensorProto.BOOL)
            values = [*values, state]
        outputs = declare_values(self.write_steps(program, values))
        graph = helper.make_graph(self.order_nodes(), "body", inputs, [*conditions, *outputs])
        self.nodes = outer_nodes
        self.depth -= 1
        return graph

    def order_nodes(self):
        """Return the nodes in a topological order, which is random in a respelling."""
        if self.rng is None:
            return self.nodes
        ordered = []
        for node in self.nodes:
            reads = collect_reads(node)
            first = max((index + 1 for index, each in enumerate(ordered) if reads & set(each.output)), default=0)
            ordered.insert(self.rng.randint(first, len(ordered)), node)
        return ordered

    def write_step(self, step, values):
        x, other = (values[index] for index in step.inputs)
        options = step.options
        op_type = options.get("op_type")
        order = slice(None, None, -1 if options.get("swap") else 1)
        add_node = self.add_node
        add_constant = self.add_constant
        match step.family:
            case "unary":
                return add_node(op_type, x)
            case "slope":
                return add_node(
                    op_type, x, alpha=options["alpha"], defaults={"alpha": 1.0 if op_type == "Elu" else 0.01}
                )
            case "softmax":
                return add_node(op_type, x, axis=options["axis"], defaults={"axis": -1})
            case "binary":
                return add_node(op_type, *(x, other)[order])
            case "scalar":
                return add_node(
                    op_type, *(x, add_constant(np.full(options["dims"], options["value"]), np.float32))[order]
                )
            case "bias":
                return add_node(op_type, x, self.get_parameter(options["weights"], 4))
            case "linear":
                weights = self.get_parameter(options["weights"], 4, 4)
                if options["transpose"]:
                    weights = add_node("Transpose", weights, defaults={"perm": (1, 0)})
                return add_node("MatMul", *(x, weights)[order])
            case "clip":
                return add_node("Clip", x, *(add_constant(options[name], np.float32) for name in ("low", "high")))
            case "reduce":
                return add_node("Sub", x, add_node(op_type, x, add_constant(options["axes"]), defaults={"keepdims": 1}))
            case "transpose":
                return add_node("Transpose", x, perm=options["perm"])
            case "gather":
                return add_node("Gather", x, add_constant(options["indices"]), axis=options["axis"])
            case "shift":
                bounds = [options["start"]], [options["start"] + 3], [2], [1] if self.respells() else None
                pads = add_constant([0, 0, options["before"], 0, 0, 1 - options["before"]])
                value = add_constant(options["value"] or (0.0 if self.respells() else None), np.float32)
                cropped = add_node("Slice", x, *map(add_constant, bounds))
                return add_node("Pad", cropped, pads, value, mode=options["mode"], defaults={"mode": "constant"})
            case "regroup":
                grouped = add_node("Reshape", x, add_constant(options["dims"]), defaults={"allowzero": 0})
                return add_node("Reshape", add_node("Softmax", grouped), add_constant([0, 4, 4]))
            case "split":
                parts = add_node("Split", x, add_constant(options["sizes"]), axis=options["axis"], output_count=2)
                return add_node("Concat", *parts[order], axis=options["axis"])
            case "conv":
                defaults = {"strides": (1,), "dilations": (1,), "group": 1, "kernel_shape": (3,)}
                kernel = self.get_parameter(options["weights"], 4, 4, 3)
                return add_node("Conv", x, kernel, pads=options["pads"], defaults=defaults)
            case "pool":
                defaults = {"strides": (1,), "count_include_pad": 0}
                return add_node("AveragePool", x, kernel_shape=(2,), defaults=defaults, **options)
            case "norm":
                scale = self.get_parameter(options["weights"], 4)
                return add_node("LayerNormalization", x, scale, epsilon=options["epsilon"], defaults={"epsilon": 1e-5})
            case "mask":
                mask = np.triu(np.ones((2, 4, 4)), options["diagonal"])
                if op_type == "Add":
                    return add_node("Softmax", add_node("Add", x, add_constant(-1e4 * mask[0], np.float32)))
                return add_node("Where", add_constant(mask[:1], np.bool_), x, other)
            case "cast":
                return add_node("Cast", add_node("Cast", x, to=options["to"]), to=TensorProto.FLOAT)
            case "if":
                total = add_node("ReduceSum", x, keepdims=0)
                condition = add_node("Greater", total, add_constant(options["threshold"], np.float32))
                then_branch, else_branch = [self.write_body(body, values) for body in step.bodies][order]
                return add_node("If", condition, then_branch=then_branch, else_branch=else_branch)
        body = self.write_body(step.bodies[0], values, is_loop=True)
        return add_node("Loop", add_constant(options["trip_count"]), add_constant(1, np.bool_), x, body=body)


def declare_values(names, dtype=TensorProto.FLOAT):
    return [helper.make_tensor_value_info(name, dtype, None) for name in names]


def collect_reads(node):
    """Return the names that `node` and the nodes of its subgraphs read."""
    inner_nodes = (
        each for attribute in node.attribute if attribute.type == onnx.AttributeProto.GRAPH for each in attribute.g.node
    )
    return set(node.input).union(*map(collect_reads, inner_nodes))
