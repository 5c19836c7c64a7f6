"""Tables: users' own files, the two public ones, and a simulated cohort."""

from pdfast.datasets.cohort import make_voice_cohort
from pdfast.datasets.table import Recordings, Table, TableError

__all__ = ["Recordings", "Table", "TableError", "make_voice_cohort"]
