"""Other people's ONNX networks, made into bundles. It needs the `onnx` package, and no PyTorch."""
