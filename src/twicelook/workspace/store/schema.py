"""The tables as they are now. A change here needs a migration in ``migrations/versions``."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
)

REVISION = "0004"
"""The last migration."""
metadata = MetaData()

runs = Table(
    "runs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("created", Float, nullable=False),
    Column("created_by", Text, nullable=False),
    Column("uploaded", Boolean, nullable=False),
    Column("dataset", Text, ForeignKey("runs.id", ondelete="CASCADE"), index=True),
    Column("version", Integer, nullable=False),
    Column("state", Text, nullable=False),
    Column("prepared", Boolean, nullable=False),
    Column("done", Integer, nullable=False),
    Column("total", Integer, nullable=False),
    Column("error", Text),
    Column("settings", JSON, nullable=False),
    Column("summary", JSON, nullable=False),
)

# The short columns come first, so that a filter does not read through the long ones.
items = Table(
    "items",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("run", Text, ForeignKey("runs.id", ondelete="CASCADE"), nullable=False),
    Column("name", Text, nullable=False),
    Column("source", Integer, index=True),
    Column("pending", Boolean, nullable=False),
    Column("verdict", Text, nullable=False),
    Column("open", Boolean, nullable=False),
    Column("reasons", Text, nullable=False),
    Column("tags", Text, nullable=False),
    Column("content", JSON, nullable=False),
    Index("items_by_run", "run", "id"),
    Index("items_by_verdict", "run", "verdict"),
    Index("items_to_review", "open", "id", "reasons", "run"),
    sqlite_autoincrement=True,
)

events = Table(
    "events",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("item", Integer, ForeignKey("items.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("at", Float, nullable=False),
    Column("who", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("note", Text, nullable=False),
    Column("undoes", Integer, index=True),
    Column("version", Integer),
    Column("before", JSON, nullable=False),
    Column("after", JSON, nullable=False),
    sqlite_autoincrement=True,
)

tokens = Table(
    "tokens",
    metadata,
    Column("name", Text, primary_key=True),
    Column("sha256", Text, nullable=False, unique=True),
)

# A run holds one day of a lane. SQLite counts only a column that is declared as a plain integer.
lane_events = Table(
    "lane_events",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("run", Text, ForeignKey("runs.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("lane", Text, nullable=False),
    Column("event", Text, nullable=False),
    Column("outgoing", Boolean, nullable=False),
    Column("sale", Integer),
    Column("item", Integer, index=True),
    Column("json", Text, nullable=False),
    Index("lane_events_by_lane", "lane", "id"),
    Index("lane_events_by_sale", "lane", "sale"),
    sqlite_autoincrement=True,
)

receivers = Table(
    "receivers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("delivered", BigInteger, nullable=False),
    Column("listed", Boolean, nullable=False),
    Column("lanes", JSON, nullable=False),
    Column("events", JSON, nullable=False),
)

drawn_zones = Table(
    "drawn_zones",
    metadata,
    Column("lane", Text, primary_key=True),
    Column("zones", JSON, nullable=False),
    Column("instead_of", JSON, nullable=False),
)
