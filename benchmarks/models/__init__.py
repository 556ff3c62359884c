"""Models beside PyTorch, torch.compile, Paddle and ONNX Runtime: `python -m benchmarks.models`."""
