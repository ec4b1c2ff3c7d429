"""irvet: a property-based verifier for tensor-compiler passes."""

from .api import Comparison, Error, Finding, Result, check, shrink, test
from .contracts import Contract, contract

__all__ = ["Comparison", "Contract", "Error", "Finding", "Result", "check", "contract", "shrink", "test"]
