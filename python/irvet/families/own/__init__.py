"""What families share that have programs of their own. families/own_program.h says what those are."""
