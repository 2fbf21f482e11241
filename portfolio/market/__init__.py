"""The price panel, and the ways to get one."""
