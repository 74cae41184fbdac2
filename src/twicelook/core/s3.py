"""An ``s3://`` address as a path, for as much of ``Path`` as the jobs use. Its failures are ``OSError``s."""

import errno
import hashlib
import io
import mimetypes
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any, NoReturn, Self, TypeVar

import platformdirs
from filelock import FileLock

from twicelook.core.errors import InputError, needs_extra

SCHEME = "s3:"
_MEDIA_TYPES = mimetypes.MimeTypes()
_ERRNOS = dict.fromkeys(("404", "NoSuchKey"), errno.ENOENT)
_ERRNOS |= dict.fromkeys(("PreconditionFailed", "ConditionalRequestConflict"), errno.EEXIST)
_Class = TypeVar("_Class")
if TYPE_CHECKING:
    SystemPath = Path
else:
    SystemPath = type(Path())


@cache
def aws_client(service: str, timeout: float = 30, attempts: int = 4) -> Any:
    """Credentials, region and endpoint are found in AWS's usual ways."""
    try:
        import boto3
        from botocore.config import Config
    except ImportError as error:
        raise InputError(needs_extra("AWS", "aws")) from error
    retries = {"mode": "standard", "total_max_attempts": attempts}
    return boto3.Session().client(
        service, config=Config(connect_timeout=5, read_timeout=timeout, retries=retries)
    )


@contextmanager
def _s3() -> Iterator[Any]:
    try:
        yield aws_client("s3")
    except Exception as error:
        if not type(error).__module__.startswith(("boto", "s3transfer", "urllib3")):
            raise
        code = (getattr(error, "response", None) or {}).get("Error", {}).get("Code")
        raise OSError(_ERRNOS.get(str(code), errno.EIO), " ".join(str(error).split()).rstrip(".")) from error


def content_type(name: PurePath) -> str:
    """By the suffix, from Python's own table, so that it is the same on every machine."""
    kind = _MEDIA_TYPES.guess_type(f"file{name.suffix}", strict=False)[0] or "application/octet-stream"
    return f"{kind}; charset=utf-8" if kind.startswith("text/") else kind


def _refuse(path: PurePath, *_: Any, **__: Any) -> NoReturn:
    raise OSError(errno.ENOTSUP, "It is in S3, and this takes a path on this machine", str(path))


def _without_disk_access(cls: type[_Class]) -> type[_Class]:
    """Refuse all that ``Path`` adds to ``PurePath`` and the class does not define, in any Python version."""
    for name in set(dir(Path)) - set(dir(PurePath)) - set(vars(cls)):
        if not name.startswith("_"):
            setattr(cls, name, _refuse)
    return cls


@_without_disk_access
class S3Path(SystemPath):
    """A folder is any prefix with something under it, so none is ever made or removed.

    It never addresses the disk: any method that is not defined here, and ``os.fspath``, raise ``OSError``.
    """

    def __fspath__(self) -> NoReturn:
        _refuse(self)

    def __str__(self) -> str:
        return f"{SCHEME}//{'/'.join(self.parts[1:])}" if self.parts[:1] == (SCHEME,) else super().__str__()

    @property
    def _address(self) -> dict[str, str]:
        if self.parts[:1] != (SCHEME,):
            raise OSError(errno.EINVAL, "It is no s3:// address", str(self))
        return {"Bucket": "".join(self.parts[1:2]), "Key": "/".join(self.parts[2:])}

    def absolute(self) -> Self:
        return self

    def resolve(self, strict: bool = False) -> Self:
        return self

    def mkdir(self, *_: Any, **__: Any) -> None:
        return

    def _head(self) -> Any:
        if len(self.parts) < 3:
            raise FileNotFoundError(errno.ENOENT, "It is a bucket")
        with _s3() as s3:
            return s3.head_object(**self._address)

    def stat(self, **_: Any) -> os.stat_result:
        head = self._head()
        changed = head["LastModified"].timestamp()
        return os.stat_result((stat.S_IFREG, 0, 0, 1, 0, 0, head["ContentLength"], changed, changed, changed))

    def is_file(self, **_: Any) -> bool:
        try:
            return bool(self._head())
        except FileNotFoundError:
            return False

    def is_dir(self, **_: Any) -> bool:
        return next(self._keys(most=1), None) is not None

    def exists(self, **_: Any) -> bool:
        return self.is_dir() or self.is_file()

    def fetch(self) -> tuple[bytes, Any]:
        """The object's bytes, and all else that S3 answered."""
        with _s3() as s3, closing((answer := s3.get_object(**self._address))["Body"]) as body:
            return bytes(body.read()), answer

    def read_bytes(self) -> bytes:
        return self.fetch()[0]

    def open(self, mode: str = "r", *_: Any, **__: Any) -> Any:
        """Only for reading bytes."""
        if mode != "rb":
            _refuse(self)
        return io.BytesIO(self.read_bytes())

    def write_bytes(self, data: Any, **condition: str) -> int:
        """S3 shows the whole object or none of it. An unmet condition raises ``FileExistsError``."""
        with _s3() as s3:
            s3.put_object(**self._address, Body=data, ContentType=content_type(self), **condition)
        return len(data)

    def unlink(self, missing_ok: bool = False) -> None:
        with _s3() as s3:
            s3.delete_object(**self._address)

    def _keys(self, most: int = 1000) -> Iterator[str]:
        """Below it, without its own prefix."""
        bucket, prefix = self._address["Bucket"], "".join(f"{part}/" for part in self.parts[2:])
        with _s3() as s3:
            pages = s3.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=bucket, Prefix=prefix, PaginationConfig={"PageSize": most}):
                yield from (each["Key"].removeprefix(prefix) for each in page.get("Contents", []))

    def objects(self, odd: list[str] | None = None) -> Iterator[Self]:
        """All that lie below it. A key that no path can spell, such as ``a//b``, goes to ``odd``."""
        for key in self._keys():
            if not {"", ".", ".."} & set(key.split("/")):
                yield self / key
            elif odd is not None and key[-1:] not in ("", "/"):
                odd.append(key)

    def local_copy(self) -> Path:
        """A file in the user's cache, which is fetched again when the object has changed."""
        name = hashlib.sha256(f"{self}{self._head()['ETag']}".encode()).hexdigest()[:24]
        copy = platformdirs.user_cache_path("twicelook") / "s3" / name / self.name
        self.download(copy)
        return copy

    def download(self, path: Path, check: Callable[[Path], object] = Path.stat) -> None:
        """Unless the file is there. Processes take turns, and none sees one that fails ``check``."""
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if path.is_file():
                return
            partial = path.with_suffix(".part")
            try:
                with _s3() as s3, partial.open("wb") as file:
                    s3.download_fileobj(**self._address, Fileobj=file)
                check(partial)
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
