"""The child process that runs Graphviz. It reads a JSON job from stdin and writes Graphviz's output to stdout.

It imports nothing of dumpgraph, so that it starts quickly.
"""

import faulthandler
import json
import sys

import pygraphviz


def main() -> None:
    """Run the job."""
    job = json.load(sys.stdin)
    faulthandler.dump_traceback_later(job["timeout"] + 5, exit=True)  # in case the parent is killed
    graph = pygraphviz.AGraph(string=job["source"])
    graph.graph_attr.update(job["attributes"])
    sys.stdout.buffer.write(graph.draw(format=job["format"], prog=job["engine"]))


if __name__ == "__main__":
    main()
