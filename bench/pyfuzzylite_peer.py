"""Run pyfuzzylite, which pins an old NumPy, in an environment of its own.

Usage: python pyfuzzylite_peer.py SYSTEM.fll ROWS.npy OUTPUTS.npy
Saves the outputs, and prints the seconds per row at the batch size that suits pyfuzzylite best.
"""

import sys
import timeit

import fuzzylite
import numpy as np

engine = fuzzylite.FllImporter().from_file(sys.argv[1])
rows = np.load(sys.argv[2])


def seconds_per_row(size):
    def run():
        engine.input_values = rows[:size]
        engine.process()

    repeat = 2 if len(engine.rule_blocks[0].rules) > 50 else 7
    return min(timeit.repeat(run, number=1, repeat=repeat)) / min(size, len(rows))


print(min(map(seconds_per_row, [64, 256, 1024, len(rows)])))
np.save(sys.argv[3], engine.output_values)
