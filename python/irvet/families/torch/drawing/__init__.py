"""Draws, changes and shrinks programs of ATen calls. Each call is run as it is added, so eager says what is valid."""
