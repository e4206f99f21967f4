"""Runs work that must be punctual apart from the event loop, which a large fleet keeps busy."""

import asyncio
import contextlib
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor


async def on_own_loop(work: Coroutine[None, None, None]) -> None:
    """Cancelling this cancels the work, and returns once it has ended."""
    with contextlib.closing(asyncio.new_event_loop()) as loop, ThreadPoolExecutor(1) as thread:
        task = loop.create_task(work)
        try:
            await asyncio.wrap_future(thread.submit(loop.run_until_complete, asyncio.wait([task])))
        finally:
            loop.call_soon_threadsafe(task.cancel)
    task.result()
