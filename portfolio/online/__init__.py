"""Online optimisation for any loss."""
