"""Fitted classifiers as FP32 tensor operations that TensorRT can build."""
