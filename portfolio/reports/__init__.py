"""HTML, CSV and terminal output."""
