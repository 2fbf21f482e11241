"""The portfolio command."""
