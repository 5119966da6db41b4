"""The one reader and writer of tables: CSV and xlsx as people really save them, without pandas."""

from wildspeed.tables.table import Table, read_table
from wildspeed.tables.times import Times
from wildspeed.tables.writing import csv_lines, write_csv

__all__ = ["Table", "Times", "csv_lines", "read_table", "write_csv"]
