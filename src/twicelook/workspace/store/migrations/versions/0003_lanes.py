"""Lanes' events, how far each receiver has had them, and the zones that were drawn on the page."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "0003", "0002"


def upgrade() -> None:
    op.create_table(
        "lane_events",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("run", sa.Text, sa.ForeignKey("runs.id", ondelete="CASCADE"), nullable=False, index=True),
        sa.Column("lane", sa.Text, nullable=False),
        sa.Column("event", sa.Text, nullable=False),
        sa.Column("outgoing", sa.Boolean, nullable=False),
        sa.Column("sale", sa.Integer),
        sa.Column("item", sa.Integer, index=True),
        sa.Column("json", sa.Text, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("lane_events_by_lane", "lane_events", ["lane", "id"])
    op.create_index("lane_events_by_sale", "lane_events", ["lane", "sale"])
    op.create_table(
        "receivers",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("delivered", sa.BigInteger, nullable=False),
        sa.Column("listed", sa.Boolean, nullable=False),
        sa.Column("lanes", sa.JSON, nullable=False),
        sa.Column("events", sa.JSON, nullable=False),
    )
    op.create_table(
        "drawn_zones",
        sa.Column("lane", sa.Text, primary_key=True),
        sa.Column("zones", sa.JSON, nullable=False),
        sa.Column("instead_of", sa.JSON, nullable=False),
    )
