"""Draws, changes and shrinks programs. Each operation is run as it is added, which gives its shape."""
