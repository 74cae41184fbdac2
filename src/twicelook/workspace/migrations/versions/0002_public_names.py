"""Records hold public names only, so that what leaves the workspace is what it holds."""

import sqlalchemy as sa
from alembic import context, op

revision, down_revision = "0002", "0001"


def upgrade() -> None:
    if op.get_bind().scalar(sa.text("select count(*) from runs")):
        # Alembic loads this file whenever a workspace is opened, and these imports are slow.
        from twicelook.workspace.migrations.public_names import migrate

        migrate(context.config.attributes["workspace"], op.get_bind())
