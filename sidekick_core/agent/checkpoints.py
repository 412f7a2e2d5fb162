"""The worker's memory: LangGraph's SQLite checkpointer, keeping only each conversation's latest state."""

import sqlite3
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.checkpoint.sqlite import SqliteSaver

from sidekick_core.privacy.vault import redact
from sidekick_core.storage.database import PRAGMAS
from sidekick_core.storage.faults import explained

_TO_THE_MODEL = "branch:to:model"


class LatestCheckpoint(SqliteSaver):
    """Each checkpoint repeats every message, so keeping them all grows as the square of the steps.

    The async methods never yield. That way Stop cannot cancel a write half-way, the journal on the same thread
    cannot wait for a lock that a suspended write holds, and the saver belongs to no one event loop.
    """

    path: Path

    @contextmanager
    def cursor(self, transaction: bool = True) -> Iterator[sqlite3.Cursor]:
        with explained(self.path), super().cursor(transaction) as cursor:
            yield cursor

    async def aput(self, config: RunnableConfig, checkpoint: Any, metadata: Any, changed: Any) -> RunnableConfig:
        if checkpoint["updated_channels"] == [_TO_THE_MODEL]:
            # No news since the last one, from which a resumed run comes straight here again.
            return {"configurable": {**config["configurable"], "checkpoint_id": checkpoint["id"]}}
        saved = self.put(config, checkpoint, metadata, changed)
        key = [saved["configurable"][name] for name in ("thread_id", "checkpoint_ns", "checkpoint_id")]
        with self.cursor() as cursor:
            for table in ("checkpoints", "writes"):
                cursor.execute(f"DELETE FROM {table} WHERE thread_id=? AND checkpoint_ns=? AND checkpoint_id<?", key)
        return saved

    async def aput_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], *args: Any, **kwargs: Any
    ) -> None:
        # A service's error can repeat the key that it was sent.
        writes = [
            (channel, redact(repr(value)) if isinstance(value, BaseException) else value) for channel, value in writes
        ]
        self.put_writes(config, writes, *args, **kwargs)

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return self.get_tuple(config)

    async def alist(self, *args: Any, **kwargs: Any) -> AsyncIterator[CheckpointTuple]:
        for checkpoint in list(self.list(*args, **kwargs)):
            yield checkpoint


@cache
def checkpointer(path: Path) -> LatestCheckpoint:
    connection = sqlite3.connect(path, timeout=30, check_same_thread=False)
    # The journal's own synced write, made before any action runs, flushes these with it.
    connection.executescript(f"PRAGMA synchronous = NORMAL; {PRAGMAS}")
    saver = LatestCheckpoint(connection)
    saver.path = path
    return saver
