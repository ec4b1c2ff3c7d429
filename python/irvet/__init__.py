"""irvet: a property-based verifier for tensor-compiler passes."""
