"""The frontend for ONNX files."""
