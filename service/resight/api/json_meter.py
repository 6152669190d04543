"""Sizing JSON as it arrives. Parsed, `[0],` takes 70 times its bytes, so a limit on bytes bounds nothing."""

from resight.domain.errors import InvalidInput

MAX_PARTS = 25_000
"""Objects, lists and fields: three times those of the largest batch of crops."""
MAX_VALUES = 100_000
_ROW_FIELDS = 3

_VALUE_BYTES = 50
_PART_BYTES = 1200
"""Mostly the fault that validation may record for it."""

_NOT_MARKS = bytes(set(range(256)) - set(b'"[{:,'))


class JsonMeter:
    """Refuses a body that holds more than any valid one.

    Beyond what every route may take, it allows `embeddings` of `dimension` numbers, and `rows` of three fields.
    """

    def __init__(self, *, embeddings: int = 0, dimension: int = 0, rows: int = 0) -> None:
        self._max_values = MAX_VALUES + embeddings * dimension
        self._dimension = dimension
        self._max_rows = rows
        self._objects = self._parts = self._values = 0
        self._in_text = self._escaped = self._wide = False

    @property
    def parsed_bytes(self) -> int:
        return _VALUE_BYTES * self._values + _PART_BYTES * self._parts

    def feed(self, chunk: bytes) -> None:
        marks = self._marks(chunk)
        commas = marks.count(b",")
        self._values += commas
        self._parts += len(marks) - commas
        self._objects += marks.count(b"{")
        rows = min(self._objects, self._max_rows)
        if self._parts > (most := MAX_PARTS + rows * (1 + _ROW_FIELDS)):
            raise InvalidInput(
                f"The JSON has over {most} objects, lists and fields, more than this route can take. "
                "Send fewer items, with no unknown fields."
            )
        if self._values > (most := self._max_values + rows * _ROW_FIELDS):
            embeddings = f", and embeddings of {self._dimension} values" if self._dimension else ""
            raise InvalidInput(
                f"The JSON has over {most} values, more than this route can take. Send fewer items{embeddings}."
            )

    def _marks(self, chunk: bytes) -> bytes:
        """The opening brackets, colons and commas that are outside any text."""
        # Python's parser also reads UTF-16 and UTF-32, where a quote's byte may be part of another letter.
        self._wide = self._wide or b"\0" in chunk
        if self._wide:
            return chunk.translate(None, _NOT_MARKS + b'"')
        if self._escaped or b"\\" in chunk:
            chunk = (b"\\" * self._escaped + chunk).replace(b"\\\\", b"").replace(b'\\"', b"")
            self._escaped = chunk.endswith(b"\\")
        pieces = chunk.translate(None, _NOT_MARKS).replace(b'""', b"").split(b'"')
        outside = b"".join(pieces[self._in_text :: 2])
        self._in_text ^= len(pieces) % 2 == 0
        return outside
