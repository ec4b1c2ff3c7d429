"""What each dialect's operations compute, on NumPy. Importing a dialect's file registers them."""

from . import arith, linalg, stablehlo, stablehlo_movement, structure, tosa

__all__ = ["arith", "linalg", "stablehlo", "stablehlo_movement", "structure", "tosa"]
