"""A real account: saved state, holdings and orders."""
