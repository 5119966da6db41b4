"""The schema. Any change to it needs a new revision in `migrations/versions`.

Users' text is never indexed, only IDs made from it, since PostgreSQL limits an index entry's size.
"""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    func,
)

metadata = MetaData()

# One row.
state = Table(
    "state",
    metadata,
    Column("change", BigInteger, nullable=False),
    Column("simulated", Boolean, nullable=False),
    # Names the layout of `facts`, which is built again when that changes.
    Column("index_layout", Text),
)

units = Table(
    "units",
    metadata,
    Column("name", Text, primary_key=True),
    Column("password_hash", Text),  # null once revoked
    Column("enrolled_unix_s", Double, nullable=False),
    Column("last_seen_unix_s", Double),
    Column("online", Boolean, nullable=False),
    Column("health", LargeBinary),
)

users = Table(
    "users",
    metadata,
    Column("name", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("password_hash", Text, nullable=False),
)

logins = Table(
    "logins",
    metadata,
    Column("token_hash", Text, primary_key=True),
    Column("user_name", Text, nullable=False),
    Column("end_unix_s", Double, nullable=False),
)

deployments = Table(
    "deployments",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("family", Text, nullable=False),
    Column("owner", Text),  # a unit; null for an import
)

passages = Table(
    "passages",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("id", Text, nullable=False, unique=True),
    Column("owner", Text),
    Column("revision", Integer, nullable=False),
    Column("deployment", Text, nullable=False),
    Column("family", Text, nullable=False, index=True),
    Column("source", Text, index=True),  # the run or the table that it counts for
    Column("superseded", Boolean, nullable=False),
    Column("original", LargeBinary, nullable=False),
    Column("current", LargeBinary),  # null where no edit changes the original
)

current_form = func.coalesce(passages.c.current, passages.c.original)

# Every other kind of record.
context = Table(
    "context",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("owner", Text),
    Column("revision", Integer, nullable=False),
    Column("deployment", Text),
    Column("family", Text),
    Column("subject", Text, index=True),  # the passage that a picture is of
    Column("source", Text),
    Column("superseded", Boolean, nullable=False),
    Column("change", BigInteger, nullable=False),
    Column("original", LargeBinary, nullable=False),
    Index("ix_context_kind_change", "kind", "change"),
)

# The files, by their content, behind each passage and each card's effort.
file_keys = Table(
    "file_keys",
    metadata,
    Column("key", Text, primary_key=True),
    Column("record_id", Text, primary_key=True, index=True),
)

# Runs that are not complete yet, and the records that each still waits for.
pending_runs = Table(
    "pending_runs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("owner", Text),
    # Whether earlier runs have passages in its files.
    Column("contested", Boolean, nullable=False),
    Column("change", BigInteger, nullable=False),
    Column("original", LargeBinary, nullable=False),
)

awaited = Table(
    "awaited",
    metadata,
    Column("record_id", Text, primary_key=True),
    Column("run_id", Text, primary_key=True, index=True),
)

# Each imported table or Camtrap DP package. Its ID is its rows' `source`.
table_imports = Table(
    "table_imports",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("path_hash", Text, nullable=False),
    Column("content_hash", Text),
    Column("change", BigInteger, nullable=False),
)

# When each camera first used each calibration, to tell the views on each side of a move.
calibration_uses = Table(
    "calibration_uses",
    metadata,
    Column("family", Text, primary_key=True),
    Column("calibration_id", Text, primary_key=True),
    Column("first_unix_s", Double, nullable=False),
)

# The frames of passages that may show people. No other passage shows them either.
withheld = Table(
    "withheld",
    metadata,
    Column("key", Text, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False, index=True),
)

# For species recognition: each passage's image embedding, and the label that it was given.
descriptions = Table(
    "descriptions",
    metadata,
    Column("passage_id", Text, primary_key=True),
    Column("key", Text, nullable=False),
    Column("vector", LargeBinary, nullable=False),
)

recognitions = Table(
    "recognitions",
    metadata,
    Column("passage_id", Text, primary_key=True),
    Column("label", LargeBinary, nullable=False),
)

# The index: what estimates and lists need of each passage in its current form.
facts = Table(
    "facts",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("change", BigInteger, nullable=False, index=True),
    Column("species", Text, nullable=False),
    Column("deployment", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("calibration_id", Text),
    Column("numbers", LargeBinary, nullable=False),
    Column("rest", LargeBinary, nullable=False),  # JSON, of what no page needs
    Column("traits", Text),  # JSON, of what many passages share
)

edits = Table(
    "edits",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("time_unix_s", Double, nullable=False),
    Column("user_name", Text),
    Column("kind", Text, nullable=False),
    Column("summary", Text, nullable=False),
    Column("family", Text, index=True),  # null for an edit of passages
    Column("change", BigInteger, nullable=False, index=True),
    Column("undone", Boolean, nullable=False),
    # True until every passage that it touches has been derived again.
    Column("pending", Boolean, nullable=False),
    Column("body", LargeBinary, nullable=False),
    Column("passage_id", Text),  # where it was made on just one
    Column("undone_by", Text),
    # A hash of the request and its sender, by which a repeat is known.
    Column("request_hash", Text, index=True),
)

edit_targets = Table(
    "edit_targets",
    metadata,
    Column("passage_id", Text, primary_key=True),
    Column("edit_id", Integer, primary_key=True, autoincrement=False, index=True),
)

rejections = Table(
    "rejections",
    metadata,
    Column("unit", Text, primary_key=True),
    Column("digest", Text, primary_key=True),
    Column("time_unix_s", Double, nullable=False),
    Column("reason", Text, nullable=False),
    Column("size_bytes", Integer, nullable=False),
    Column("message", LargeBinary, nullable=False),
)
