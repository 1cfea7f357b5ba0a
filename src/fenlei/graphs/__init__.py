"""ONNX graphs: of a network, and of a whole model."""
