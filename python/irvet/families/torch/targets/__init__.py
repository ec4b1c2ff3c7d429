"""One file for each target of PyTorch's."""
