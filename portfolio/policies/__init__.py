"""Allocation policies: fixed, dated, optimised and in hindsight."""
