"""Numba's cache, made safe against files that are damaged or cannot be written.

Numba raises on a file that is cut short, and runs whatever machine code a garbled one holds.
"""

import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba.core.caching import FunctionCache
from numba.core.serialize import dumps


class KernelCache(FunctionCache):
    """What cannot be loaded is compiled again, and then takes the place of what was there."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file: Any = _Checksummed(self._cache_file)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling raises almost anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # a full disk, or a damaged index that could not be replaced
            super().save_overload(sig, data)


class _Checksummed:
    """Numba's files. Each entry holds its own key too, since a damaged index may point to another's."""

    def __init__(self, files: Any) -> None:
        self._files = files

    def flush(self) -> None:
        self._files.flush()

    def save(self, key: Any, data: Any) -> None:
        entry = dumps((key, data))
        self._files.save(key, (zlib.crc32(entry), entry))

    def load(self, key: Any) -> Any:
        stored = self._files.load(key)
        if stored is None:
            return None
        checksum, entry = stored
        if zlib.crc32(entry) != checksum:
            return None
        own_key, data = pickle.loads(entry)
        return data if own_key == key else None
