"""Records hold public names only, and old scores that may mislead say so."""

import sqlalchemy as sa
from alembic import context, op

revision, down_revision = "0002", "0001"


def upgrade() -> None:
    if op.get_bind().scalar(sa.text("select count(*) from runs")):
        # Alembic loads this file whenever a workspace is opened, and these imports are slow.
        from twicelook.workspace.store.migrations import doubtful_scores, public_names

        for step in (public_names, doubtful_scores):
            step.migrate(context.config.attributes["workspace"], op.get_bind())
