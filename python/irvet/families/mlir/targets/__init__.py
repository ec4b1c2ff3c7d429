"""One file for each target of MLIR's."""
