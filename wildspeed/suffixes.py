"""The endings, in lower case, by which each kind of file is known."""

STILL_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp"}
)
VIDEO_SUFFIXES = frozenset(
    {".avi", ".mp4", ".mov", ".m4v", ".mkv", ".webm", ".mts", ".mpg", ".asf", ".wmv"}
)
WORKBOOK_SUFFIXES = frozenset({".xlsx", ".xlsm"})
TABLE_SUFFIXES = WORKBOOK_SUFFIXES | {".csv", ".tsv", ".txt"}
