package plan

import "math/bits"

// In the comments on algorithms, n is the number of ranks and S the size of
// the collective; bytes are those that the busiest rank sends.

// hypercube is an allreduce among a power of two of members.
type hypercube struct {
	passes int // how many times it crosses each dimension
	round  func(t team, c corner, i int) Round
}

// corner is a member's place in the hypercube of a team.
type corner struct {
	index, dims int
	extra       int    // members of the team beyond 2^dims
	start       Buffer // where its data lies when the hypercube begins
}

// across returns the member at the far end of a dimension.
func (c corner) across(dim int) int {
	other := c.index ^ 1<<dim
	return other + min(other, c.extra)
}

func floorLog2(n int) int { return bits.Len(uint(n)) - 1 }

func (h hypercube) rounds(n int) int {
	if n&(n-1) == 0 {
		return h.passes * floorLog2(n)
	}
	return h.passes*floorLog2(n) + 2
}

// folded runs the hypercube on any number of members. Enough of the first odd
// members to leave a power of two hand their data to the even one before them,
// and get the result back in a last round.
func (h hypercube) folded(t team, i int) (r Round) {
	dims := floorLog2(t.n)
	extra := t.n - 1<<dims
	paired, aside := t.me < 2*extra, t.me < 2*extra && t.me%2 == 1
	if extra > 0 {
		i--
	}
	switch last := h.passes * dims; {
	case i < 0 && aside:
		r.send(t.rank(t.me-1), t.data.in(t.own))
	case i < 0 && paired:
		t.absorb(&r, t.me+1, t.data, t.own)
	case i == last && aside:
		r.recv(t.rank(t.me-1), t.data.in(Output))
	case i == last && paired:
		r.send(t.rank(t.me+1), t.data.in(Output))
	case i >= 0 && i < last && !aside:
		r = h.round(t, corner{t.me - min(t.me/2, extra), dims, extra, t.latest(paired)}, i)
	}
	return r
}

// doubling swaps and reduces the whole vector across each dimension.
func doubling(t team, c corner, dim int) (r Round) {
	mine := c.start
	if dim > 0 {
		mine = Output
	}
	r.send(t.rank(c.across(dim)), t.data.in(mine))
	t.absorb(&r, c.across(dim), t.data, mine)
	return r
}

// halvingDoubling halves the part that a member reduces across each dimension,
// nearest partner first, and then retraces its steps to gather the parts.
func halvingDoubling(t team, c corner, i int) (r Round) {
	dim := min(i, 2*c.dims-1-i)
	parts := 2 << dim
	kept := int(bits.Reverse(uint(c.index)) >> (bits.UintSize - dim - 1))
	width := 1 << c.dims / parts
	part := func(k int) vector { return t.data.blocks(k*width, (k+1)*width, 1<<c.dims) }
	keep, give, partner := part(kept), part(kept^1), c.across(dim)
	if i >= c.dims {
		r.send(t.rank(partner), keep.in(Output))
		r.recv(t.rank(partner), give.in(Output))
		return r
	}
	mine := c.start
	if dim > 0 {
		mine = Output
	}
	r.send(t.rank(partner), give.in(mine))
	t.absorb(&r, partner, keep, mine)
	return r
}

// spare returns the scratch that absorb needs for v: none for two ranks, which
// reduce only once.
func (c Collective) spare(v vector) int64 {
	if c.ranks() <= 2 {
		return 0
	}
	return v.size
}

// recursiveDoubling takes log₂ n rounds and sends S·log₂ n bytes, with two more
// rounds and S more bytes unless n is a power of two.
func recursiveDoubling(c Collective) schedule {
	h := hypercube{1, doubling}
	return c.everyone(h.rounds(c.ranks()), c.spare(c.data()), h.folded)
}

// rabenseifner takes 2·log₂ n rounds and sends 2S(n-1)/n bytes, with two more
// rounds and S more bytes unless n is a power of two (Rabenseifner, 2004).
func rabenseifner(c Collective) schedule {
	h, corners := hypercube{2, halvingDoubling}, 1<<floorLog2(c.ranks())
	return c.everyone(h.rounds(c.ranks()), c.spare(c.data().blocks(0, corners/2, corners)), h.folded)
}

// ringAllreduce takes 2(n-1) rounds and sends 2S(n-1)/n bytes, all to the next rank.
func ringAllreduce(c Collective) schedule { return c.everyone(2*(c.ranks()-1), 0, ringPasses) }

func ringPasses(t team, i int) Round {
	if i < t.n-1 {
		return ringReduce(t, i, inOutput)
	}
	return ringGather(t, i-(t.n-1))
}

const (
	// segmentBlock is the message size of the segmented ring: a block, its
	// operand and a transport's own copy fit in a core's cache together.
	segmentBlock = 256 << 10

	// maxSegments bounds the rounds that a communicator must prepare.
	maxSegments = 256
)

// segmentedRing runs the ring on one segment after another, so that a block is
// received, reduced and sent on while it is in cache. It sends the ring's bytes
// in 2(n-1) rounds for each segment.
func segmentedRing(c Collective) schedule {
	perSegment, size := 2*(c.ranks()-1), int64(c.ranks())*segmentBlock
	segments := int(min((c.Bytes+size-1)/size, maxSegments))
	return c.everyone(segments*perSegment, 0, func(t team, i int) Round {
		t.data = t.data.block(i/perSegment, segments)
		return ringPasses(t, i%perSegment)
	})
}

// twoLevel reduces onto each node's first rank by a binomial tree, allreduces
// among those leaders, and broadcasts within each node. Only leaders use the
// network, and they run recursive doubling or, for a long vector, Rabenseifner.
func twoLevel(c Collective) schedule {
	nodes, data := c.Nodes, c.data()
	between := hypercube{1, doubling}
	if c.Bytes >= shortVector {
		between = hypercube{2, halvingDoubling}
	}
	within, across := ceilLog2(nodes.largest()), between.rounds(nodes.Count())
	return schedule{2*within + across, c.spare(data), func(rank, i int) Round {
		node := nodes.Of(rank)
		local := team{me: rank - nodes.First(node), n: nodes.Size(node), data: data, first: nodes.First(node)}
		switch {
		case i < within:
			return treeReduce(local, i)
		case i >= within+across:
			local.own = Output
			return treeBroadcast(local, 2*within+across-1-i)
		case local.me == 0:
			leader := team{me: node, n: nodes.Count(), data: data, own: local.latest(local.n > 1), leaders: &nodes}
			return between.folded(leader, i-within)
		}
		return Round{}
	}}
}
