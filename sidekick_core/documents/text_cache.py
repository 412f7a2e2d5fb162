"""Recently read pages and documents, bounded in age, number and size."""

import threading
from dataclasses import dataclass, field
from time import monotonic
from typing import Generic, TypeVar

T = TypeVar("T")

KEPT_SECONDS = 30 * 60
MAX_ENTRIES = 200
MAX_CHARACTERS = 20_000_000


@dataclass
class TextCache(Generic[T]):
    _entries: dict[str, tuple[T, int, float]] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def get(self, key: str) -> T | None:
        entry = self._entries.get(key)
        return entry[0] if entry and monotonic() < entry[2] else None

    def put(self, key: str, value: T, characters: int) -> None:
        with self._lock:
            self._entries.pop(key, None)
            self._entries[key] = (value, characters, monotonic() + KEPT_SECONDS)
            held = sum(entry[1] for entry in self._entries.values())
            for oldest, (_, size, expiry) in list(self._entries.items())[:-1]:
                if held <= MAX_CHARACTERS and len(self._entries) <= MAX_ENTRIES and monotonic() < expiry:
                    break
                del self._entries[oldest]
                held -= size
