"""Where tasks run. Nothing here knows of features."""

from pdfast.execution.executor import Executor, open_executor
from pdfast.execution.threads import run_in_threads, worker_count

__all__ = ["Executor", "open_executor", "run_in_threads", "worker_count"]
