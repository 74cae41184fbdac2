"""What the result of every benchmark holds."""

from typing import Literal

from pydantic import BaseModel

from twicelook import __version__


class BenchRecord(BaseModel):
    format: Literal[1] = 1
    version: str = __version__
    warnings: list[str]
