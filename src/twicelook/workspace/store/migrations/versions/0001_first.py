"""Runs, their items, the history of reviews, and operators' tokens."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "0001", None


def _table(name: str, /, *special: sa.schema.SchemaItem, **required: type[sa.types.TypeEngine]) -> None:  # type: ignore[type-arg]
    columns = (sa.Column(column, kind, nullable=False) for column, kind in required.items())
    op.create_table(name, *special, *columns, sqlite_autoincrement=True)


def upgrade() -> None:
    _table(
        "runs",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("dataset", sa.Text, sa.ForeignKey("runs.id", ondelete="CASCADE"), index=True),
        sa.Column("error", sa.Text),
        kind=sa.Text,
        name=sa.Text,
        created=sa.Float,
        created_by=sa.Text,
        uploaded=sa.Boolean,
        version=sa.Integer,
        state=sa.Text,
        prepared=sa.Boolean,
        done=sa.Integer,
        total=sa.Integer,
        settings=sa.JSON,
        summary=sa.JSON,
    )
    _table(
        "items",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("run", sa.Text, sa.ForeignKey("runs.id", ondelete="CASCADE"), nullable=False),
        sa.Column("source", sa.Integer, index=True),
        name=sa.Text,
        pending=sa.Boolean,
        verdict=sa.Text,
        open=sa.Boolean,
        reasons=sa.Text,
        tags=sa.Text,
        content=sa.JSON,
    )
    op.create_index("items_by_run", "items", ["run", "id"])
    op.create_index("items_by_verdict", "items", ["run", "verdict"])
    op.create_index("items_to_review", "items", ["open", "id", "reasons", "run"])
    _table(
        "events",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column(
            "item", sa.Integer, sa.ForeignKey("items.id", ondelete="CASCADE"), nullable=False, index=True
        ),
        sa.Column("undoes", sa.Integer, index=True),
        sa.Column("version", sa.Integer),
        at=sa.Float,
        who=sa.Text,
        action=sa.Text,
        note=sa.Text,
        before=sa.JSON,
        after=sa.JSON,
    )
    _table(
        "tokens",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("sha256", sa.Text, nullable=False, unique=True),
    )
