"""Cython kernels. Importing this package picks the instruction set that they run on."""

import os
from pathlib import Path

from pdfast._kernels import cpu

_HERE = Path(__file__).parent

AVAILABLE = [isa for isa in cpu.instruction_sets() if (_HERE / isa).is_dir()]
"""The instruction sets that are built and that this processor runs, the fastest last."""

ISA = os.environ.get("PDFAST_ISA") or AVAILABLE[-1]
"""The instruction set in use."""

if ISA not in AVAILABLE:
    raise ImportError(f"PDFAST_ISA={ISA} cannot run here. Choose from: {', '.join(AVAILABLE)}.")

__path__.append(str(_HERE / ISA))
