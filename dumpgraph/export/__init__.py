"""From a graph to files: selection, rendering, output paths and atomic writes."""
