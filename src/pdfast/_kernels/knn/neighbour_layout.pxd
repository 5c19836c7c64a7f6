# How neighbour_layout.pyx arranges the float32 copy of the rows that neighbours.pyx filters.
#
# A panel holds PANEL rows, column by column. A tree's node covers a range of panels: the root
# has them all, and node i gives the lower half of its range to node 2i + 1 and the rest to 2i + 2.
# Its box is the least and the greatest value of each column, each padded to BOX columns.

cdef enum:
    PANEL = 64
    BOX = 16
