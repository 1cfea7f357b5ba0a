"""A whole model as one ONNX graph, from code points to probabilities.

These modules say in ONNX operators what `text`, `inference` and `task` say in NumPy. They keep to
the types that ONNX Runtime's WebAssembly build has, which leaves out float64.
"""
