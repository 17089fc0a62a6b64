"""FSMO within one cluster: flow moves from the worst path that has any to the best path.

Wherever the two paths meet, the parts on either side take steps of their own. Moving δ of α raises
the dual by δ × rise − ½ δ² ‖ΔΨ‖², where rise is the difference of the loss-augmented scores. The
Gram matrix of the tokens keeps the scores current, so w is read once and written once.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint16_t
from libc.stdlib cimport free

from .cluster cimport GRAM_TOKENS, Edge, add_transitions, node_amounts, parts_of
from .corpus cimport example_at
from .flows cimport loss_of
from .memory cimport reserve
from .packed_tokens cimport load, token_at
from .vector cimport Transitions

import numpy as np

cdef enum:
    MOST_TURNS = 2  # finding the paths costs about as much as reading the scores afresh

    # In the units of reading one weight.
    TOKEN_WORK = 20
    EDGE_WORK = 4

cdef double STEP_SHARE = 0.2  # of its gap, at which a visit to a cluster ends


@cython.final
cdef class Stepper:
    """Holds the working transitions, and steps them with the packed weights that it was given."""

    def __cinit__(self, Flows flows not None):
        self.flows = flows
        self.n_labels = flows.corpus.n_labels
        self.chained = flows.chained

        size = self.n_labels + 1 if self.chained else 1
        self.transitions = np.zeros((size, size))
        self.tally = np.zeros((size, size), np.int32)

    def __dealloc__(self):
        free(self.memory.data)

    cdef int rebuild(self, PackedWeights weights) except -1:
        """Take these working weights, and set them to w0 + Σ α δΨ."""
        self.weights = weights
        weights.reset(True)

        cdef const Transitions* w0 = &weights.w0.edges
        cdef int64_t slot, j, k
        with nogil:
            if self.chained:
                for j in range(self.n_labels):
                    for k in range(self.n_labels):
                        self.transitions[j, k] = w0.weights[j * w0.stride + k]
            for slot in range(self.flows.n_slots):
                if self.flows.clusters[slot] != NULL:
                    write_cluster(self, self.flows.clusters[slot])
        return 0

    cdef double step(self, Cluster* cluster, double tolerance) except -1 nogil:
        """Step a cluster unless its gap is within the tolerance, and return the gap that it had."""
        take_up(self, cluster)
        self.clock += 1

        cdef int64_t e, t
        if cluster.window != self.flows.window:
            cluster.window = self.flows.window
            for e in range(cluster.n_edges):
                self.parts.edges[e].lag = 0

        for t in range(cluster.n_tokens):
            read_token(self, t)

        cdef double gap
        if cluster.n_tokens == 1:
            gap = step_token(self, tolerance)
        else:
            gap = step_lattice(self, tolerance)

        if gap > tolerance:
            for t in range(cluster.n_tokens):
                write_token(self, t, self.pending)
        return gap


cdef int write_cluster(Stepper self, Cluster* cluster) except -1 nogil:
    """Add the cluster's whole part of w − w0 to the working weights."""
    take_up(self, cluster)
    cdef int64_t t
    for t in range(cluster.n_tokens):
        write_token(self, t, self.amounts)
    if self.chained:
        add_transitions(cluster, self.unit, 0, &self.transitions[0, 0], self.n_labels + 1,
                        self.n_labels)
    return 0


cdef inline int take_up(Stepper self, Cluster* cluster) except -1 nogil:
    """Make a cluster the one in hand."""
    cdef int64_t n_nodes = cluster.n_nodes + 2
    cdef int64_t n_layers = cluster.n_tokens + 1
    cdef size_t node_size = 3 * sizeof(double) + sizeof(Reach) + sizeof(int32_t)
    cdef size_t layer_size = sizeof(double) + sizeof(int64_t) + 2 * sizeof(int32_t)
    reserve(&self.memory, n_nodes * node_size + n_layers * layer_size)
    self.scores = <double*> self.memory.data
    self.amounts = self.scores + n_nodes
    self.pending = self.amounts + n_nodes
    self.reach = <Reach*> (self.pending + n_nodes)
    self.signs = <double*> (self.reach + n_nodes)
    self.signed_tokens = <int64_t*> (self.signs + n_layers)
    self.rising = <int32_t*> (self.signed_tokens + n_layers)
    self.falling = self.rising + n_layers
    self.tokens = self.falling + n_layers

    self.cluster = cluster
    self.parts = parts_of(cluster)
    self.unit = self.flows.budgets[cluster.example].unit
    if self.weights.tokens.n_views:
        self.example = example_at(self.flows.corpus, cluster.example)
    load(self.weights.tokens, cluster.token, cluster.token + cluster.n_tokens)
    node_amounts(cluster, self.unit, 0, self.amounts)
    self.scores[n_nodes - 1] = 0  # the sink's
    return 0


cdef inline void read_token(Stepper self, int64_t t) noexcept nogil:
    """Set the scores of a token's nodes from the working weights."""
    cdef int64_t token = self.cluster.token + t
    cdef int32_t node, first = self.parts.starts[t], end = self.parts.starts[t + 1]
    cdef const uint16_t* labels = self.parts.labels
    cdef double loss, unique = token_at(self.weights.tokens, token).unique
    for node in range(first, end):
        loss = loss_of(&self.flows.corpus.whole, token, labels[first], labels[node])
        self.scores[node] = loss + unique * self.amounts[node]
        self.pending[node] = 0
        self.tokens[node] = <int32_t> t

    self.work += TOKEN_WORK + self.weights.read(&self.example, token, labels + first, end - first,
                                                self.scores + first)


cdef inline int write_token(Stepper self, int64_t t, const double* amounts) except -1 nogil:
    """Add a token's features to the working weights, by the amounts of its nodes."""
    cdef int32_t first = self.parts.starts[t], end = self.parts.starts[t + 1]
    return self.weights.write(&self.example, self.cluster.token + t, self.parts.labels + first,
                              end - first, amounts + first)


cdef inline int64_t best_move(Stepper self, double rise, double curvature,
                              int64_t room) noexcept nogil:
    """Return the flow to move, and count its gain. With no curvature, that is all the room."""
    cdef double unit = self.unit
    cdef int64_t flow = room
    if rise < curvature * unit * room:
        flow = min(room, <int64_t> (rise / (curvature * unit)))
    self.gain += flow * unit * (rise - 0.5 * curvature * flow * unit)
    return flow


cdef inline void add_flow(Stepper self, Edge* edge, int64_t flow) noexcept nogil:
    edge.flow += flow
    edge.lag += flow * (self.clock - 1)


cdef inline bint is_worth_a_turn(double gap, double first_gap, double tolerance) noexcept nogil:
    return gap > max(tolerance, STEP_SHARE * first_gap)


# A cluster of one token, in which each node is a whole path.

cdef struct Extremes:
    int best, worst  # the nodes with the highest score, and with the lowest that has flow
    double rise  # the difference of their scores
    int n_used  # nodes that have flow


cdef double step_token(Stepper self, double tolerance) noexcept nogil:
    cdef int turn, n_nodes = self.cluster.n_nodes
    cdef double gap, first_gap = 0
    cdef Extremes nodes
    nodes.n_used = 0
    for turn in range(2 * n_nodes):
        gap = find_extremes(self, &nodes)
        if turn == 0:
            first_gap = max(gap, 0.0)
        if nodes.best == nodes.worst or not is_worth_a_turn(gap, first_gap, tolerance):
            break

        move_between_nodes(self, nodes.best, nodes.worst, nodes.rise)
        if n_nodes == 2:  # one step is then exact
            break

    self.unsettled = first_gap > tolerance or nodes.n_used > 1
    return first_gap


cdef inline double find_extremes(Stepper self, Extremes* nodes) noexcept nogil:
    """Fill `nodes`, and return the gap: the best score, less the mean under the flow."""
    cdef const Edge* edges = self.parts.edges
    cdef const uint16_t* labels = self.parts.labels
    cdef int node, n_nodes = self.cluster.n_nodes
    cdef int before = labels[n_nodes], after = labels[n_nodes + 1]
    cdef double score, high = -INFINITY, low = INFINITY
    cdef double total_flow = 0, weighted_score = 0
    nodes[0] = Extremes(0, 0, 0, 0)
    for node in range(n_nodes):
        score = self.scores[node]
        if self.chained:
            score += self.transitions[before, labels[node]] + self.transitions[labels[node], after]

        if score > high:
            high = score
            nodes.best = node
        if score < low and edges[node].flow:
            low = score
            nodes.worst = node
        total_flow += edges[node].flow
        weighted_score += edges[node].flow * score
        nodes.n_used += edges[node].flow != 0

    nodes.rise = high - low
    return self.unit * (total_flow * high - weighted_score)


cdef inline void move_between_nodes(Stepper self, int up, int down, double rise) noexcept nogil:
    """Move the best amount of flow from the node `down` to the node `up`."""
    cdef const uint16_t* labels = self.parts.labels
    cdef int before = labels[self.cluster.n_nodes], after = labels[self.cluster.n_nodes + 1]
    cdef int a = labels[up], b = labels[down]
    cdef bint is_entered = before < self.n_labels, is_left = after < self.n_labels

    # ΔΨ has the features at two labels, and up to four transitions, of which two may be the same.
    cdef double norm = self.parts.gram[0]
    cdef double curvature = 2 * (norm + is_entered + is_left)
    cdef int n_doubled, n_cancelled
    if is_entered and is_left:
        n_doubled = before == after and (before == a or before == b)
        n_cancelled = (before == b and after == a) + (before == a and after == b)
        curvature += 2 * (n_doubled - n_cancelled)

    cdef int64_t flow = best_move(self, rise, curvature, self.parts.edges[down].flow)
    add_flow(self, self.parts.edges + up, flow)
    add_flow(self, self.parts.edges + down, -flow)

    cdef double alpha = flow * self.unit
    self.pending[up] -= alpha
    self.pending[down] += alpha
    self.scores[up] -= alpha * norm
    self.scores[down] += alpha * norm
    if is_entered:
        self.transitions[before, a] -= alpha
        self.transitions[before, b] += alpha
    if is_left:
        self.transitions[a, after] -= alpha
        self.transitions[b, after] += alpha


# A cluster of several tokens.

cdef double step_lattice(Stepper self, double tolerance) except -1 nogil:
    cdef int64_t n_used = 0
    cdef double gap, first_gap = 0
    cdef int turn
    for turn in range(MOST_TURNS):
        gap = find_paths(self, &n_used)
        if turn == 0:
            first_gap = max(gap, 0.0)
        if not is_worth_a_turn(gap, first_gap, tolerance):
            break
        step_between_meetings(self)

    # One path alone uses an edge into each token, and one into the sink.
    self.unsettled = first_gap > tolerance or n_used > self.cluster.n_tokens + 1
    return first_gap


cdef inline double* weight_of(Stepper self, const Edge* edge) noexcept nogil:
    return &self.transitions[self.parts.labels[edge.tail], self.parts.labels[edge.head]]


cdef inline bint has_weight(Stepper self, const Edge* edge) noexcept nogil:
    return max(self.parts.labels[edge.tail], self.parts.labels[edge.head]) < self.n_labels


cdef inline double find_paths(Stepper self, int64_t* n_used) noexcept nogil:
    """Fill `reach` and count the edges with flow. Returns the gap, as `find_extremes` does."""
    cdef int32_t node, source = self.cluster.n_nodes, sink = source + 1
    cdef Reach* reach = self.reach
    for node in range(sink + 1):
        reach[node] = Reach(-INFINITY, INFINITY, -1, -1)
    reach[source].high = 0
    reach[source].low = 0

    # Edges go token by token, so each one's tail is final when it is met. The choices are written
    # as selections, since branches on them would be unpredictable.
    cdef double score, high, low, total_flow = 0, weighted_score = 0
    cdef const Edge* edge
    cdef Reach* head
    cdef int32_t e
    n_used[0] = 0
    for e in range(self.cluster.n_edges):
        edge = self.parts.edges + e
        head = reach + edge.head
        score = weight_of(self, edge)[0] + self.scores[edge.head]

        high = reach[edge.tail].high + score
        head.high_edge = e if high > head.high else head.high_edge
        head.high = max(high, head.high)

        low = reach[edge.tail].low + score if edge.flow else INFINITY
        head.low_edge = e if low < head.low else head.low_edge
        head.low = min(low, head.low)

        total_flow += edge.flow * (edge.tail == source)
        weighted_score += edge.flow * score
        n_used[0] += edge.flow != 0
    self.work += EDGE_WORK * self.cluster.n_edges

    if reach[sink].high_edge < 0 or reach[sink].low_edge < 0:  # the scores overflowed
        return 0
    return self.unit * (total_flow * reach[sink].high - weighted_score)


cdef inline int step_between_meetings(Stepper self) except -1 nogil:
    """Trace both paths back from the sink, and step each run of tokens in which they differ."""
    cdef int32_t high = self.cluster.n_nodes + 1, low = high
    cdef int64_t t, end = self.cluster.n_tokens
    for t in range(self.cluster.n_tokens, -1, -1):
        self.rising[t] = self.reach[high].high_edge
        self.falling[t] = self.reach[low].low_edge
        high = self.parts.edges[self.rising[t]].tail
        low = self.parts.edges[self.falling[t]].tail
        if high == low:
            if t < end:
                step_run(self, t, end)
            end = t - 1
    return 0


cdef int step_run(Stepper self, int64_t first, int64_t end) except -1 nogil:
    """Step where the two paths differ: at the tokens from first up to end, and in one more edge.

    A cluster with no Gram matrix goes through the working weights to keep its scores current.
    """
    cdef bint has_gram = self.cluster.n_tokens <= GRAM_TOKENS
    cdef int64_t t
    if not has_gram:
        for t in range(first, end):
            read_token(self, t)

    cdef Edge* edges = self.parts.edges
    cdef Edge* up
    cdef Edge* down
    cdef int64_t room = edges[self.falling[first]].flow
    cdef double rise = 0
    for t in range(first, end + 1):
        up = edges + self.rising[t]
        down = edges + self.falling[t]
        rise += weight_of(self, up)[0] - weight_of(self, down)[0]
        rise += self.scores[up.head] - self.scores[down.head]
        room = min(room, down.flow)
    if not rise > 0:
        return 0

    cdef double curvature = transition_norm(self, first, end)
    if has_gram:
        curvature += feature_norm(self, first, end)
    else:
        curvature += feature_norm_without_gram(self, first, end)
    cdef int64_t flow = best_move(self, rise, curvature, room)
    cdef double alpha = flow * self.unit

    for t in range(first, end + 1):
        up = edges + self.rising[t]
        down = edges + self.falling[t]
        add_flow(self, up, flow)
        add_flow(self, down, -flow)
        if has_weight(self, up):
            weight_of(self, up)[0] -= alpha
            weight_of(self, down)[0] += alpha
        if t == end:
            break

        self.pending[up.head] -= alpha
        self.pending[down.head] += alpha
        if has_gram:
            shift_scores(self, t, self.parts.labels[up.head], self.parts.labels[down.head], alpha)
        else:
            self.amounts[up.head] -= alpha
            self.amounts[down.head] += alpha
            write_token(self, t, self.pending)

    if not has_gram:
        for t in range(first, end):
            read_token(self, t)
    return 0


cdef inline void shift_scores(Stepper self, int64_t t, int up, int down,
                              double alpha) noexcept nogil:
    """Update every score for α having moved from one label of token t to another."""
    cdef const uint16_t* labels = self.parts.labels
    cdef const int32_t* tokens = self.tokens
    cdef const double* products = self.parts.gram + t * self.cluster.n_tokens
    cdef double* scores = self.scores
    cdef int32_t node, sign
    for node in range(self.cluster.n_nodes):
        sign = (labels[node] == down) - (labels[node] == up)
        scores[node] += alpha * products[tokens[node]] * sign
    self.work += self.cluster.n_nodes


cdef inline double transition_norm(Stepper self, int64_t first, int64_t end) noexcept nogil:
    """Return the transitions' part of ‖ΔΨ‖². Adding ±1 to a count c adds 1 ± 2c to its square."""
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
    """Return the features' part of ‖ΔΨ‖², and a little more for products summed as floats.

    With a_t and b_t the rising and falling labels, it is Σ_tu x_t·x_u (e_at − e_bt)·(e_au − e_bu).
    """
    cdef const double* products
    cdef double total = 0
    cdef int64_t t, u
    cdef int a_t, b_t, a_u, b_u, overlap
    for t in range(first, end):
        products = self.parts.gram + t * self.cluster.n_tokens
        a_t = label_on(self, self.rising, t)
        b_t = label_on(self, self.falling, t)
        total += 2.000002 * products[t]
        for u in range(first, t):
            a_u = label_on(self, self.rising, u)
            b_u = label_on(self, self.falling, u)
            overlap = (a_t == a_u) + (b_t == b_u) - (a_t == b_u) - (b_t == a_u)
            total += 2 * products[u] * overlap
    return total


cdef double feature_norm_without_gram(Stepper self, int64_t first, int64_t end) noexcept nogil:
    """Return the same part label by label, each when it is first met."""
    cdef int32_t* is_met = &self.tally[self.n_labels, 0]  # that row has no other use
    cdef double total = 0
    cdef int64_t t
    cdef int side, label
    for t in range(first, end):
        for side in range(2):
            label = label_on(self, self.falling if side else self.rising, t)
            if not is_met[label]:
                is_met[label] = True
                total += label_norm(self, label, t, end)

    for t in range(first, end):
        is_met[label_on(self, self.rising, t)] = False
        is_met[label_on(self, self.falling, t)] = False
    return total


cdef inline double label_norm(Stepper self, int label, int64_t first, int64_t end) noexcept nogil:
    """Return ‖Σ ± features‖² over the tokens at which either path has this label."""
    cdef int64_t t, n = 0
    cdef int sign
    for t in range(first, end):
        sign = label_on(self, self.rising, t) == label
        sign -= label_on(self, self.falling, t) == label
        if sign:
            self.signed_tokens[n] = self.cluster.token + t
            self.signs[n] = sign
            n += 1
    return self.weights.tokens.square_norm(&self.example, self.signed_tokens, self.signs, n)
