"""Estimates as figures and as a report."""
