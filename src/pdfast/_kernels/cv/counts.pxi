# The size of a tag is a count that the compiler knows, so that loops up to it unroll and their
# vectors stay in registers.

cdef struct One:
    char size[1]
cdef struct Two:
    char size[2]
cdef struct Three:
    char size[3]
cdef struct Four:
    char size[4]
cdef struct Five:
    char size[5]
cdef struct Six:
    char size[6]

ctypedef fused Count:
    One
    Two
    Three
    Four
    Five
    Six
