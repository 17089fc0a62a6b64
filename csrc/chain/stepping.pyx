"""FSMO within one cluster: flow moves from the worst path that has any to the best path.

Wherever the two paths meet, the parts on either side take steps of their own. Moving δ of α raises
the dual by δ × rise − ½ δ² ‖ΔΨ‖², where rise is the difference of the loss-augmented scores. The
Gram matrix of the tokens keeps the scores current, so w is read once and written once.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdlib cimport free

from .cluster cimport GRAM_TOKENS, Edge, add_transitions, node_amounts, parts_of
from .memory cimport reserve

import numpy as np

cdef enum:
    MOST_TURNS = 2  # finding the paths costs about as much as reading the scores afresh

cdef double STEP_SHARE = 0.2  # of its gap, at which a visit to a cluster ends


@cython.final
cdef class Stepper:
    def __cinit__(self, int n_labels, bint chained):
        self.n_labels, self.chained = n_labels, chained
        shape = (n_labels + 1, n_labels + 1) if chained else (1, 1)
        self.transitions, self.tally = np.zeros(shape), np.zeros(shape, np.int32)

    def __dealloc__(self):
        free(self.memory.data)

    cdef double step(self, Cluster* cluster, double tolerance) except -1 nogil:
        """Returns the gap that the cluster had. It is left alone if that is within tolerance."""
        cdef int64_t t
        take_up(self, cluster)
        self.clock += 1
        if cluster.window != self.window:
            cluster.window = self.window
            for t in range(cluster.n_edges):
                self.parts.edges[t].lag = 0
        for t in range(cluster.n_tokens):
            read_token(self, t)
        cdef double gap = (step_token(self, tolerance) if cluster.n_tokens == 1
                           else step_lattice(self, tolerance))
        for t in range(cluster.n_tokens if gap > tolerance else 0):
            write_token(self, t)
        return gap

    cdef int add(self, Cluster* cluster) except -1 nogil:
        """Add the cluster's part of w − w0."""
        cdef int64_t t
        take_up(self, cluster)
        self.pending = self.amounts
        for t in range(cluster.n_tokens):
            write_token(self, t)
        if self.chained:
            add_transitions(cluster, 0, &self.transitions[0, 0], self.n_labels + 1, self.n_labels)
        return 0


cdef inline int take_up(Stepper self, Cluster* cluster) except -1 nogil:
    cdef int64_t i, n = cluster.n_nodes + 2, n_steps = cluster.n_tokens + 1
    reserve(&self.memory, n * (3 * sizeof(double) + sizeof(Reach) + 4) + n_steps * 24)
    self.scores = <double*> self.memory.data
    self.amounts, self.pending = self.scores + n, self.scores + 2 * n
    self.reach = <Reach*> (self.pending + n)
    self.signs = <double*> (self.reach + n)
    self.positions = <int64_t*> (self.signs + n_steps)
    self.rising = <int32_t*> (self.positions + n_steps)
    self.falling, self.tokens = self.rising + n_steps, self.rising + 2 * n_steps
    self.cluster, self.parts = cluster, parts_of(cluster)
    self.example.first, self.example.n_tokens = cluster.token - cluster.position, cluster.length
    self.packed.load(cluster.token, cluster.token + cluster.n_tokens)
    node_amounts(cluster, 0, self.amounts)
    self.scores[n - 1] = 0
    return 0


cdef inline void read_token(Stepper self, int64_t t) noexcept nogil:
    cdef int32_t node, first = self.parts.starts[t], end = self.parts.starts[t + 1]
    cdef double unique = self.packed.tokens[self.cluster.token + t].unique
    for node in range(first, end):
        self.scores[node] = self.parts.losses[node] + unique * self.amounts[node]
        self.pending[node], self.tokens[node] = 0, <int32_t> t
    self.work += 20 + self.packed.read(&self.example, self.cluster.position + t,
                                       self.parts.labels + first, end - first, self.scores + first)


cdef inline int write_token(Stepper self, int64_t t) except -1 nogil:
    cdef int32_t first = self.parts.starts[t]
    return self.packed.write(&self.example, self.cluster.position + t, self.parts.labels + first,
                             self.parts.starts[t + 1] - first, self.pending + first)


cdef inline int64_t best_move(Stepper self, double rise, double curvature,
                              int64_t room) noexcept nogil:
    """The flow to move. Without curvature, the dual rises all the way to the bound."""
    cdef double unit = self.cluster.unit
    cdef int64_t flow = room
    if rise < curvature * unit * room:
        flow = min(room, <int64_t> (rise / (curvature * unit)))
    self.gain += flow * unit * (rise - 0.5 * curvature * flow * unit)
    return flow


cdef inline void add_flow(Stepper self, Edge* edge, int64_t flow) noexcept nogil:
    edge.flow += flow
    edge.lag += flow * (self.clock - 1)


cdef double step_token(Stepper self, double tolerance) noexcept nogil:
    cdef int n = self.cluster.n_nodes, i, u, v, turn, n_used = 0
    cdef const int32_t* labels = self.parts.labels
    cdef Edge* edges = self.parts.edges
    cdef int before = labels[n], after = labels[n + 1], a, b
    cdef bint entered = before < self.n_labels, left = after < self.n_labels
    cdef double norm = self.parts.gram[0], first_gap = 0, gap, high, low, score, curvature, alpha
    cdef double total, mean
    cdef int64_t flow
    for turn in range(2 * n):
        high, low, u, v, total, mean, n_used = -INFINITY, INFINITY, 0, 0, 0, 0, 0
        for i in range(n):
            score = self.scores[i]
            if self.chained:
                score += self.transitions[before, labels[i]] + self.transitions[labels[i], after]
            if score > high:
                high, u = score, i
            if score < low and edges[i].flow:
                low, v = score, i
            total, mean = total + edges[i].flow, mean + edges[i].flow * score
            n_used += edges[i].flow != 0
        gap = self.cluster.unit * (total * high - mean)
        if turn == 0:
            first_gap = max(gap, 0.0)
        if u == v or not gap > max(tolerance, STEP_SHARE * first_gap):
            break
        a, b, curvature = labels[u], labels[v], 2 * (norm + entered + left)
        if entered and left:  # two of the four transitions may be the same one
            curvature += 2 * ((before == after and (before == a or before == b))
                              - (before == b and after == a) - (before == a and after == b))
        flow = best_move(self, high - low, curvature, edges[v].flow)
        add_flow(self, edges + u, flow)
        add_flow(self, edges + v, -flow)
        alpha = flow * self.cluster.unit
        self.pending[u] -= alpha
        self.pending[v] += alpha
        self.scores[u] -= alpha * norm
        self.scores[v] += alpha * norm
        if entered:
            self.transitions[before, a] -= alpha
            self.transitions[before, b] += alpha
        if left:
            self.transitions[a, after] -= alpha
            self.transitions[b, after] += alpha
        if n == 2:
            break
    self.unsettled = first_gap > tolerance or n_used > 1
    return first_gap


cdef inline double* weight_of(Stepper self, const Edge* edge) noexcept nogil:
    return &self.transitions[self.parts.labels[edge.tail], self.parts.labels[edge.head]]


cdef inline bint has_weight(Stepper self, const Edge* edge) noexcept nogil:
    return max(self.parts.labels[edge.tail], self.parts.labels[edge.head]) < self.n_labels


cdef inline double find_paths(Stepper self, int64_t* n_used) noexcept nogil:
    """Fill reach, and return the gap: the best score, less the mean under the flow."""
    cdef int32_t e, source = self.cluster.n_nodes
    cdef Reach* reach = self.reach
    cdef Reach* head
    cdef const Edge* edge
    cdef double score, high, low, total = 0, mean = 0
    cdef bint wins
    for e in range(source + 2):
        reach[e] = Reach(-INFINITY, INFINITY, -1, -1)
    reach[source].high = reach[source].low = 0
    n_used[0] = 0
    for e in range(self.cluster.n_edges):
        edge = self.parts.edges + e
        head, score = reach + edge.head, weight_of(self, edge)[0] + self.scores[edge.head]
        high = reach[edge.tail].high + score
        low = reach[edge.tail].low + score if edge.flow else INFINITY
        wins = high > head.high
        head.high_edge, head.high = e if wins else head.high_edge, max(high, head.high)
        wins = low < head.low
        head.low_edge, head.low = e if wins else head.low_edge, min(low, head.low)
        total, mean = total + edge.flow * (edge.tail == source), mean + edge.flow * score
        n_used[0] += edge.flow != 0
    self.work += 4 * self.cluster.n_edges
    if reach[source + 1].high_edge < 0 or reach[source + 1].low_edge < 0:  # scores overflowed
        return 0
    return self.cluster.unit * (total * reach[source + 1].high - mean)


cdef double step_lattice(Stepper self, double tolerance) except -1 nogil:
    cdef const Edge* edges = self.parts.edges
    cdef int64_t t, end, n_used = 0, n = self.cluster.n_tokens
    cdef int32_t high, low, turn
    cdef double gap, first_gap = 0
    for turn in range(MOST_TURNS):
        gap = find_paths(self, &n_used)
        if turn == 0:
            first_gap = max(gap, 0.0)
        if not gap > max(tolerance, STEP_SHARE * first_gap):
            break
        high = low = self.cluster.n_nodes + 1
        end = n
        for t in range(n, -1, -1):
            self.rising[t], self.falling[t] = self.reach[high].high_edge, self.reach[low].low_edge
            high, low = edges[self.rising[t]].tail, edges[self.falling[t]].tail
            if high == low:
                if t < end:
                    step_between(self, t, end)
                end = t - 1
    self.unsettled = first_gap > tolerance or n_used > n + 1
    return first_gap


cdef int step_between(Stepper self, int64_t first, int64_t end) except -1 nogil:
    """The two paths differ at the tokens from first up to end, and so in one more edge."""
    cdef Edge* edges = self.parts.edges
    cdef Edge* up
    cdef Edge* down
    cdef bint direct = self.cluster.n_tokens > GRAM_TOKENS
    cdef int64_t t, room = edges[self.falling[first]].flow
    cdef double rise = 0
    for t in range(first, end if direct else 0):
        read_token(self, t)
    for t in range(first, end + 1):
        up, down = edges + self.rising[t], edges + self.falling[t]
        rise += weight_of(self, up)[0] - weight_of(self, down)[0]
        rise += self.scores[up.head] - self.scores[down.head]
        room = min(room, down.flow)
    if not rise > 0:
        return 0
    cdef double curvature = transition_norm(self, first, end) + (
        feature_norm_directly(self, first, end) if direct else feature_norm(self, first, end))
    cdef int64_t flow = best_move(self, rise, curvature, room)
    cdef double alpha = flow * self.cluster.unit
    for t in range(first, end + 1):
        up, down = edges + self.rising[t], edges + self.falling[t]
        add_flow(self, up, flow)
        add_flow(self, down, -flow)
        if has_weight(self, up):
            weight_of(self, up)[0] -= alpha
            weight_of(self, down)[0] += alpha
        if t == end:
            break
        self.pending[up.head] -= alpha
        self.pending[down.head] += alpha
        if direct:
            self.amounts[up.head] -= alpha
            self.amounts[down.head] += alpha
            write_token(self, t)
        else:
            shift_scores(self, t, self.parts.labels[up.head], self.parts.labels[down.head], alpha)
    for t in range(first, end if direct else 0):
        read_token(self, t)
    return 0


cdef inline void shift_scores(Stepper self, int64_t t, int up, int down,
                              double alpha) noexcept nogil:
    cdef const int32_t* labels = self.parts.labels
    cdef const int32_t* tokens = self.tokens
    cdef const double* products = self.parts.gram + t * self.cluster.n_tokens
    cdef double* scores = self.scores
    cdef int32_t node
    for node in range(self.cluster.n_nodes):
        scores[node] += alpha * products[tokens[node]] * (
            (labels[node] == down) - (labels[node] == up))
    self.work += self.cluster.n_nodes


cdef inline double transition_norm(Stepper self, int64_t first, int64_t end) noexcept nogil:
    cdef int32_t* tally = &self.tally[0, 0]
    cdef const double* origin = &self.transitions[0, 0]
    cdef const Edge* edges = self.parts.edges
    cdef int64_t t, up, down, total = 0
    for t in range(first, end + 1):
        if has_weight(self, edges + self.rising[t]):
            up = weight_of(self, edges + self.rising[t]) - origin
            down = weight_of(self, edges + self.falling[t]) - origin
            total += 2 + 2 * (tally[up] - tally[down])
            tally[up] += 1
            tally[down] -= 1
    for t in range(first, end + 1):
        tally[weight_of(self, edges + self.rising[t]) - origin] = 0
        tally[weight_of(self, edges + self.falling[t]) - origin] = 0
    return total


cdef inline int label_on(Stepper self, const int32_t* path, int64_t t) noexcept nogil:
    return self.parts.labels[self.parts.edges[path[t]].head]


cdef inline double feature_norm(Stepper self, int64_t first, int64_t end) noexcept nogil:
    """A little is added, since the products may have been summed as floats."""
    cdef const double* products
    cdef double total = 0
    cdef int64_t t, u
    cdef int a, b, c, d
    for t in range(first, end):
        products = self.parts.gram + t * self.cluster.n_tokens
        a, b = label_on(self, self.rising, t), label_on(self, self.falling, t)
        total += 2.000002 * products[t]
        for u in range(first, t):
            c, d = label_on(self, self.rising, u), label_on(self, self.falling, u)
            total += 2 * products[u] * ((a == c) + (b == d) - (a == d) - (b == c))
    return total


cdef double feature_norm_directly(Stepper self, int64_t first, int64_t end) noexcept nogil:
    """Label by label, each when it is first met. The tally's last row marks those that were."""
    cdef int32_t* met = &self.tally[self.n_labels, 0]
    cdef int64_t t, u, n
    cdef int side, label, sign
    cdef double total = 0
    for t in range(first, end):
        for side in range(2):
            label, n = label_on(self, self.falling if side else self.rising, t), 0
            if met[label]:
                continue
            met[label] = True
            for u in range(t, end):
                sign = ((label_on(self, self.rising, u) == label)
                        - (label_on(self, self.falling, u) == label))
                self.positions[n], self.signs[n] = self.cluster.position + u, sign
                n += sign != 0
            total += self.packed.square_norm(&self.example, self.positions, self.signs, n)
    for t in range(first, end):
        met[label_on(self, self.rising, t)] = met[label_on(self, self.falling, t)] = False
    return total
