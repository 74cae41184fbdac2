"""Retail vision that checks its own work. The names in ``__all__`` are the public Python surface."""

from importlib import import_module

__version__ = "0.1.0"

# Resolved on first use, so that importing the package loads no heavy library.
_HOMES = {
    "TwicelookError": "twicelook.errors",
}
__all__ = ["TwicelookError"]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'twicelook' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
