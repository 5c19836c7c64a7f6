# Plans how a chunk of subsets shares work that adds up over columns. Needs Arena.
#
# Each subset starts as a node that holds its columns. The two nodes with most columns in common
# hand those to a new node, whose total both take as an input, and so on (Paar's greedy method).
# Neighbours in an enumeration then cost one column each; the relatives in a genetic search, a
# fifth of theirs.

from libc.stdint cimport uint64_t
from libc.string cimport memset

from pdfast._kernels.common.bits cimport count_bits, lowest_bit

cdef enum:
    CHUNK = 64
    MOST_NODES = 6 * CHUNK
    PIECE = 48  # columns in a step: they fit the first-level cache, and their sum rounds little
    WORTH_AN_INPUT = 8  # columns, beyond a node's first input


cdef struct Step:
    # Adds its columns and its inputs' totals. Total 0 is the one before any column.
    int total
    int subset  # the one that it completes, or -1
    int n_slots
    int n_inputs
    const int* slots
    const int* inputs


cdef struct Node:
    int n_inputs
    int last_edge
    int n_users  # that have yet to read its total
    int total  # -1 until it has its steps
    int depth  # the most additions that a term goes through
    int overlap  # no other node has more columns in common with it


cdef struct Edge:
    int source
    int previous


cdef struct Sharing:
    # The columns that the chunk uses are numbered by slot.
    int n_slots
    int* columns
    int* slot_of  # per column of the table; -1 if unused
    int n_steps
    Step* steps
    int n_totals
    int depth
    # Scratch.
    int n_words
    int n_nodes
    int n_edges
    uint64_t* sets  # per node, a bit per slot
    Node nodes[MOST_NODES]
    Edge edges[2 * MOST_NODES]
    bint taken[MOST_NODES + 2]  # per total
    int* lists
    int* free_entry


cdef int sharing_allocate(
    Sharing* self, Py_ssize_t n_columns, Py_ssize_t most_slots, Py_ssize_t n_entries, Arena arena
) except -1:
    self.n_slots = 0
    self.columns = <int*>arena.take(most_slots, sizeof(int))
    self.slot_of = <int*>arena.take(n_columns, sizeof(int))
    memset(self.slot_of, -1, n_columns * sizeof(int))
    self.sets = <uint64_t*>arena.take(MOST_NODES * (most_slots // 64 + 1), sizeof(uint64_t))
    self.steps = <Step*>arena.take(MOST_NODES + n_entries // PIECE, sizeof(Step))
    self.lists = <int*>arena.take(n_entries + 4 * MOST_NODES, sizeof(int))
    return 0


cdef inline int n_common(const Sharing* self, int a, int b) noexcept nogil:
    cdef int total = 0, word
    for word in range(self.n_words):
        total += count_bits(self.sets[a * self.n_words + word] & self.sets[b * self.n_words + word])
    return total


cdef int find_partner(Sharing* self, int node, int least) noexcept nogil:
    """Set a node's `overlap`, and return the node with which it has that."""
    cdef int partner = -1, best = 0, common, other
    for other in range(self.n_nodes):
        if other == node or not self.nodes[other].overlap:
            continue
        common = n_common(self, node, other)
        if common > best and (
            common >= least or not (self.nodes[node].n_inputs or self.nodes[other].n_inputs)
        ):
            best, partner = common, other
            if best == self.nodes[node].overlap:
                break
    self.nodes[node].overlap = best
    return partner


cdef inline void add_input(Sharing* self, int node, int source) noexcept nogil:
    self.edges[self.n_edges] = Edge(source, self.nodes[node].last_edge)
    self.nodes[node].last_edge = self.n_edges
    self.nodes[node].n_inputs += 1
    self.n_edges += 1


cdef inline int add_node(Sharing* self) noexcept nogil:
    """Enter the next of `sets`."""
    cdef int node = self.n_nodes
    self.nodes[node] = Node(0, -1, 0, -1, 0, n_common(self, node, node))
    self.n_nodes += 1
    return node


cdef void factor_out(Sharing* self, int least) noexcept nogil:
    """Overlaps only shrink, so each is brought up to date only when it seems the largest."""
    cdef int a, b, node, word, promised
    cdef uint64_t common
    while self.n_nodes < MOST_NODES:
        a = 0
        for node in range(self.n_nodes):
            a = node if self.nodes[node].overlap > self.nodes[a].overlap else a
        promised = self.nodes[a].overlap
        if not promised:
            return
        b = find_partner(self, a, least)
        if self.nodes[a].overlap < promised:
            continue
        for word in range(self.n_words):
            common = self.sets[a * self.n_words + word] & self.sets[b * self.n_words + word]
            self.sets[self.n_nodes * self.n_words + word] = common
            self.sets[a * self.n_words + word] ^= common
            self.sets[b * self.n_words + word] ^= common
        node = add_node(self)
        add_input(self, a, node)
        add_input(self, b, node)
        self.nodes[a].overlap = min(promised, n_common(self, a, a))
        self.nodes[b].overlap = min(self.nodes[b].overlap, n_common(self, b, b))


cdef inline bint passes_on(const Sharing* self, int node) noexcept nogil:
    return self.nodes[node].n_inputs == 1 and not n_common(self, node, node)


cdef void connect(Sharing* self, int n_subsets) noexcept nogil:
    """Skip the nodes that only pass one input on, and count each other node's users."""
    cdef int node, edge, source
    for node in range(self.n_nodes - 1, -1, -1):  # A node's inputs come after it.
        edge = self.nodes[node].last_edge
        while edge >= 0:
            source = self.edges[edge].source
            if passes_on(self, source):
                source = self.edges[edge].source = self.edges[self.nodes[source].last_edge].source
            self.nodes[source].n_users += node < n_subsets or not passes_on(self, node)
            edge = self.edges[edge].previous


cdef void add_steps(Sharing* self, int number, int subset) noexcept nogil:
    cdef Node* node = self.nodes + number
    cdef int edge = node.last_edge, n_slots = 0, word
    cdef Node* source
    while edge >= 0:
        if self.nodes[self.edges[edge].source].total < 0:
            add_steps(self, self.edges[edge].source, -1)
        edge = self.edges[edge].previous

    cdef int* inputs = self.free_entry
    cdef Step step = Step(1, -1, 0, 0, NULL, inputs)
    edge, inputs[0] = node.last_edge, 0
    while edge >= 0:
        source = self.nodes + self.edges[edge].source
        inputs[step.n_inputs] = source.total
        step.n_inputs += 1
        node.depth = max(node.depth, source.depth)
        source.n_users -= 1
        self.taken[source.total] = source.n_users > 0
        edge = self.edges[edge].previous
    step.n_inputs = max(1, step.n_inputs)
    while self.taken[step.total]:
        step.total += 1
    node.total = inputs[step.n_inputs] = step.total
    self.taken[step.total] = subset < 0
    self.n_totals = max(self.n_totals, step.total + 1)

    cdef int* slots = inputs + step.n_inputs + 1
    cdef uint64_t bits
    for word in range(self.n_words):
        bits = self.sets[number * self.n_words + word]
        while bits:
            slots[n_slots] = 64 * word + lowest_bit(bits)
            n_slots += 1
            bits &= bits - 1
    self.free_entry = slots + n_slots
    node.depth = max(node.depth, min(n_slots, <int>PIECE)) + step.n_inputs + n_slots // PIECE
    self.depth = max(self.depth, node.depth)
    while n_slots > PIECE:
        step.slots, step.n_slots = slots, PIECE
        self.steps[self.n_steps] = step
        self.n_steps += 1
        step.inputs, step.n_inputs = inputs + max(1, node.n_inputs), 1
        slots += PIECE
        n_slots -= PIECE
    step.slots, step.n_slots, step.subset = slots, n_slots, subset
    self.steps[self.n_steps] = step
    self.n_steps += 1


cdef void share(Sharing* self, const int* subsets, int n_subsets, Py_ssize_t width) noexcept nogil:
    """Set the slots and the steps, for at most CHUNK rows of a batch."""
    cdef Py_ssize_t entry
    cdef int slot, column, node
    for slot in range(self.n_slots):
        self.slot_of[self.columns[slot]] = -1
    self.n_slots = self.n_nodes = self.n_edges = self.n_steps = self.n_totals = self.depth = 0
    for entry in range(n_subsets * width):
        column = subsets[entry]
        if column >= 0 and self.slot_of[column] < 0:
            self.slot_of[column] = self.n_slots
            self.columns[self.n_slots] = column
            self.n_slots += 1
    self.n_words = self.n_slots // 64 + 1
    memset(self.sets, 0, n_subsets * self.n_words * sizeof(uint64_t))
    for node in range(n_subsets):
        for entry in range(node * width, (node + 1) * width):
            if subsets[entry] >= 0:
                slot = self.slot_of[subsets[entry]]
                self.sets[node * self.n_words + slot // 64] |= <uint64_t>1 << slot % 64
        add_node(self)
    factor_out(self, max(<Py_ssize_t>WORTH_AN_INPUT, width // 64))
    connect(self, n_subsets)
    memset(self.taken, 0, sizeof(self.taken))
    self.free_entry = self.lists
    for node in range(n_subsets):
        add_steps(self, node, node)
