"""What a subset of columns is worth."""
