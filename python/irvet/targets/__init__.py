"""One adapter a target. Each module has `open_target`, and a `transform` that a `repro.py` copies."""
