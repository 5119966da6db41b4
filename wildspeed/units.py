"""Lengths of time, in seconds."""

HOUR_S = 3_600
DAY_S = 86_400
