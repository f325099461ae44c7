"""The policy as one ONNX file, and a runner for it."""
