"""Translates between irvet's IR and TVM's Relax, and says what each Relax pass needs and promises."""
