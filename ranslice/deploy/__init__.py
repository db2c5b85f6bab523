"""Handing a trained policy to a real network: as an ONNX model, or as 3GPP slice budgets."""
