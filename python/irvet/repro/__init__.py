"""Writes a finding's `repro.py` from the very functions that the adapters run."""
