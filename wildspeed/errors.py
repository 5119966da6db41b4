"""Errors that a user can act on. Each message names the file, the cause and the remedy."""


class WildspeedError(Exception):
    """Bad input. The command prints the message and exits with status 2."""


class TableError(WildspeedError):
    """A table cannot be read, or can be read in more than one way."""


class CalibrationError(WildspeedError):
    """A calibration cannot be fitted, or does not belong to these frames."""


class MediaError(WildspeedError):
    """A picture, video or camera cannot be read."""


class RecordError(WildspeedError):
    """A record, message or record folder is not valid."""


class EstimateError(WildspeedError):
    """The data cannot support the estimate that was asked for."""
