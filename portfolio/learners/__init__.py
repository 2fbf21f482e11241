"""Online portfolio learners, one a file."""
