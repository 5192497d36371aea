"""The minimum that a script on the stock libraries does: parse, and write a node for each layer.

Run: python bench/baseline.py MODEL OUT.dot
"""

import sys
from pathlib import Path

import graphviz
from google.protobuf import text_format

from dumpgraph.schema.experiment_pb2 import Experiment

if __name__ == "__main__":
    graph = graphviz.Digraph()
    for layer in text_format.Parse(Path(sys.argv[1]).read_text(), Experiment()).model.layer:
        graph.node(layer.name, layer.WhichOneof("layer_type"))
        graph.edges((parent, layer.name) for parent in layer.parents)
    Path(sys.argv[2]).write_text(graph.source)
