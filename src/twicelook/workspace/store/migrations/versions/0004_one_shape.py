"""Rows of 0.1.0 and 0.2.0 get the fields that were added since, so that one shape is read."""

import sqlalchemy as sa
from alembic import context, op

revision, down_revision = "0004", "0003"


def upgrade() -> None:
    if op.get_bind().scalar(sa.text("select count(*) from runs")):
        from twicelook.workspace.store.migrations import one_shape

        one_shape.migrate(context.config.attributes["workspace"], op.get_bind())
