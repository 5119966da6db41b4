"""Speed error against known truth, with default settings throughout."""
