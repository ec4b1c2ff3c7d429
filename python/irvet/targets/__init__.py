"""What every target has, whatever its family, and how a user's own passes are found."""
