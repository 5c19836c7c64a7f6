# Where to branch after a wide bound, and when to leave a family to the tree. Needs wide.pxi.
#
# Leaving one column out achieves little, because its twin takes over. So a branch is on a cluster:
# some of a block's heaviest columns, each with all that resemble it. "None of these" loses their
# coefficients. "One of these" pays a whole price, where the relaxation paid a fraction.

from libc.math cimport log, pow

from pdfast._kernels.common.bits cimport count_bits, lowest_bit

cdef enum:
    CANDIDATES = 24  # a block's heaviest columns, among which a cluster is sought

cdef real LIKENESS = 0.54  # the least |r| with which a column resembles a centre
cdef real NARROW_SET = 15  # about the width of a set that narrow bounds rule out


cdef struct Cluster:
    int block, n_candidates, n_centres
    real likeness  # the least |r| with a centre
    const Member* candidates[CANDIDATES + 1]
    unsigned alike[CANDIDATES]  # per candidate, a bit for each that resembles it and is not taken
    const Member* centres[CANDIDATES]
    real mass


cdef inline bint resembles(
    const WorkingSet* working, int a, int b, real product, real likeness
) noexcept nogil:
    cdef const real* moments = working.moments
    product -= moments[2 * a] * moments[2 * b]
    return magnitude(product) >= likeness * moments[2 * a + 1] * moments[2 * b + 1]


cdef void open_cluster(
    Cluster* self, const WorkingSet* working, const Pruner* pruner, int block, real likeness
) noexcept nogil:
    cdef const Relaxation* relaxation = &working.relaxation
    cdef const Member* unit
    cdef int i, j, a, b
    self.block, self.likeness = block, likeness
    self.n_candidates = self.n_centres = self.mass = 0
    for unit in relaxation.members[relaxation.n_fixed:relaxation.n_members]:
        if unit.size > 0 and unit.block == block and not pruner.dropped[unit.position]:
            i = self.n_candidates
            while i and self.candidates[i - 1].size < unit.size:
                self.candidates[i] = self.candidates[i - 1]
                i -= 1
            self.candidates[i] = unit
            self.n_candidates += self.n_candidates < CANDIDATES
    for i in range(self.n_candidates):
        self.alike[i], a = 1u << i, self.candidates[i].slot
        for j in range(i):
            b = self.candidates[j].slot
            if resembles(
                working, working.occupants[a], working.occupants[b],
                gram_row(relaxation, 0, a)[b], likeness,
            ):
                self.alike[i] |= 1u << j
                self.alike[j] |= 1u << i


cdef real next_centre(const Cluster* self, int* centre_out) noexcept nogil:
    """Find the candidate that would add the most mass to the cluster, and return that mass."""
    cdef real most = 0, mass
    cdef unsigned alike
    cdef int i
    for i in range(self.n_candidates):
        mass, alike = 0, self.alike[i]
        while alike:
            mass += self.candidates[lowest_bit(alike)].size
            alike &= alike - 1
        if mass > most:
            most, centre_out[0] = mass, i
    return most


cdef void add_centre(Cluster* self, int centre, real mass) noexcept nogil:
    cdef unsigned taken = self.alike[centre]
    cdef int i
    self.centres[self.n_centres] = self.candidates[centre]
    self.n_centres += 1
    self.mass += mass
    for i in range(self.n_candidates):
        self.alike[i] &= ~taken


cdef real grow_in_pool(Cluster* self, const Relaxation* relaxation, double room) noexcept nogil:
    """Add centres while the product of the branches' gains grows. Return the first one's mass."""
    cdef double give = 1, none_gain = 0, one_gain, promise, best = -1
    cdef real mass, first = 0, curvature
    cdef int centre = 0
    while True:
        mass = next_centre(self, &centre)
        if mass == 0:
            return first
        first, curvature = first or mass, self.candidates[centre].curvature
        none_gain += curvature * mass * mass / 4
        # A set's coefficients grow once their slope is lower, which gives part of the gain back.
        give += 2.7 * count_bits(self.alike[centre]) * relaxation.ridge / curvature
        one_gain = max(relaxation.scales[POOL].value - self.mass - mass, 0)
        one_gain *= relaxation.ridge * one_gain / (2 * give)
        promise = pow(min(one_gain, room), 1.35) * min(none_gain, room)
        if promise <= best:
            return first
        best = promise
        add_centre(self, centre, mass)


cdef void halve_set(
    Cluster* self, const WorkingSet* working, const Pruner* pruner, int block, real total
) noexcept nogil:
    """Take about half of a set's mass, with the loosest likeness that leaves some of it out."""
    cdef real likeness = LIKENESS, mass
    cdef int centre = 0
    while True:
        open_cluster(self, working, pruner, block, likeness)
        mass = next_centre(self, &centre)
        if mass < 0.8 * total or likeness > 1:
            break
        likeness += 0.15
    while mass and (self.mass == 0 or 2 * self.mass + mass < total):
        add_centre(self, centre, mass)
        mass = next_centre(self, &centre)


cdef int most_divided_set(
    Relaxation* relaxation, const Pruner* pruner, const Family* family, real* offer_out
) noexcept nogil:
    """Return the set with the most mass beside its heaviest unit; FIXED if none has another."""
    cdef real* masses = relaxation.masses
    cdef real* heaviest = relaxation.degrees
    cdef const Member* unit
    cdef int best = FIXED, block, j
    memset(masses, 0, (family.n_sets + 1) * sizeof(real))
    memset(heaviest, 0, (family.n_sets + 1) * sizeof(real))
    for unit in relaxation.members[relaxation.n_fixed:relaxation.n_members]:
        if not pruner.dropped[unit.position]:
            masses[unit.block] += unit.size
            heaviest[unit.block] = max(heaviest[unit.block], unit.size)
    for j in range(relaxation.n_fixed, family.n_columns):
        block = family.blocks[j]
        if (
            block != POOL and pruner.widths[family.columns[j]] and not pruner.dropped[j]
            and family.hints[j * (COEF_HINT + relaxation.n_targets) + SIZE_HINT] < heaviest[block]
            and (best == FIXED or masses[block] - heaviest[block] > offer_out[0])
        ):
            best, offer_out[0] = block, masses[block] - heaviest[block]
    return best


cdef bint narrow_pays(Wide* wide, const Family* family, double room) noexcept nogil:
    """Compare guesses at the logarithm of the work that each bound would need from here on."""
    cdef real* widths = wide.working.relaxation.masses
    cdef double places = family.most - family.n_sets, free = 0, effort = 0
    # Where size is no limit, few columns offer few stand-ins for those that a branch leaves out.
    cdef double unlimited = min(0.55, 0.035 * sqrt(family.n_columns))
    cdef double growth_per_nat = unlimited if places > 9 else wide.growth
    cdef double wide_effort = growth_per_nat * min(room, 1e6) + wide.handicap
    cdef int j
    if wide_effort > 1000:
        return True
    memset(widths, 0, (family.n_sets + 1) * sizeof(real))
    for j in range(family.n_columns):
        widths[max(family.blocks[j], 0)] += family.blocks[j] != FIXED
    for j in range(family.n_sets + 1):
        free += widths[j] / NARROW_SET
        effort += log(widths[j] / NARROW_SET) if j and widths[j] > NARROW_SET else 0
    for j in range(1, <int>places + 1):  # the ways to fill the places
        if effort > wide_effort:
            break
        effort += log(1 + free / j)
    return effort < wide_effort


cdef bint mark_cluster(
    const Cluster* self, Wide* wide, Bounder* state, const Family* family, char* marks
) noexcept nogil:
    """Mark the centres and all that resemble them. Say whether that is a branch."""
    cdef real* products = <real*>wide.g
    cdef const Member* centre
    cdef bint leaves_some = self.block == POOL
    cdef int column, i, j
    memset(marks, 0, family.n_columns)
    for i in range(self.n_centres):
        centre = self.centres[i]
        column = family.columns[centre.position]
        gram_entries(
            &wide.working, state, 0, column, family.columns, family.n_columns, True, products
        )
        for j in range(family.n_columns):
            marks[j] |= resembles(
                &wide.working, column, family.columns[j], products[j], self.likeness
            )
        marks[centre.position] = True
    for j in range(state.pruner.n_fixed + 1, family.n_columns):
        if not state.pruner.widths[family.columns[j]]:
            marks[j] = marks[j - 1]
        leaves_some |= (family.blocks[j] == self.block) & ~(marks[j] | state.pruner.dropped[j])
    return leaves_some and self.n_centres


cdef int propose(
    Wide* wide, Bounder* state, const Family* family, double room, char* marks
) noexcept nogil:
    """Mark a cluster to branch on and return its block, or FIXED if the tree does better."""
    cdef Relaxation* relaxation = &wide.working.relaxation
    cdef Cluster cluster
    open_cluster(&cluster, &wide.working, state.pruner, POOL, LIKENESS)
    cdef const Member* first = cluster.candidates[0]
    # Branches on columns that each hold a sixth of the slack close any gap in few steps, which
    # saves the more, the more places the tree would have to fill.
    cdef bint dominant = cluster.n_candidates and 3 * first.curvature * pow(first.size, 2) > room
    cdef double distance = min(room, 56.0 / (1 + family.most - family.n_sets)) if dominant else room
    if narrow_pays(wide, family, distance):
        return FIXED
    cdef real offer = 0, pool_offer = grow_in_pool(&cluster, relaxation, room)
    cdef int block = most_divided_set(relaxation, state.pruner, family, &offer)
    if block != FIXED and 0.1 * offer >= pool_offer:  # splitting a set gains little
        halve_set(&cluster, &wide.working, state.pruner, block, relaxation.masses[block])
    return cluster.block if mark_cluster(&cluster, wide, state, family, marks) else FIXED
