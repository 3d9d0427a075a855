package plan

// treeEdge returns a member's partner in the level of a binomial tree whose
// edges span 2^level members: its child, its parent or, if none, itself.
func (t team) treeEdge(level int) int {
	if other := t.me ^ 1<<level; t.me%(1<<level) == 0 && other < t.n {
		return other
	}
	return t.me
}

// treeReduce is one level, from 0 up, of reducing onto member 0's Output.
func treeReduce(t team, level int) (r Round) {
	mine := t.latest(level > 0 && t.me+1 < t.n)
	switch other := t.treeEdge(level); {
	case other < t.me:
		r.send(t.rank(other), t.data.in(mine))
	case other > t.me:
		t.absorb(&r, other, t.data, mine)
	}
	return r
}

// treeBroadcast is one level, down to 0, of passing member 0's data to all.
func treeBroadcast(t team, level int) (r Round) {
	switch other := t.treeEdge(level); {
	case other < t.me:
		r.recv(t.rank(other), t.data.in(Output))
	case other > t.me:
		r.send(t.rank(other), t.data.in(t.latest(t.me > 0)))
	}
	return r
}

// binomialReduce takes ⌈log₂ n⌉ rounds, in each of which the root receives S bytes.
func binomialReduce(c Collective) schedule {
	return c.everyone(ceilLog2(c.ranks()), c.spare(c.data()), treeReduce)
}

// ringGatherReduce reduce-scatters round a ring and then sends every block to
// the root: n rounds, in which the root receives 2S(n-1)/n bytes.
func ringGatherReduce(c Collective) schedule {
	return c.everyone(c.ranks(), 0, func(t team, i int) (r Round) {
		switch {
		case i < t.n-1:
			return ringReduce(t, i, inOutput)
		case t.me > 0:
			r.send(t.rank(0), t.data.block(t.me, t.n).in(Output))
		default:
			for m := 1; m < t.n; m++ {
				r.recv(t.rank(m), t.data.block(m, t.n).in(Output))
			}
		}
		return r
	})
}

// binomialBroadcast takes ⌈log₂ n⌉ rounds, in each of which the root sends S bytes.
func binomialBroadcast(c Collective) schedule {
	levels := ceilLog2(c.ranks())
	return c.everyone(levels, 0, func(t team, i int) Round { return treeBroadcast(t, levels-1-i) })
}

// scatterAllgather scatters blocks down a binomial tree and then passes them
// round a ring to those who lack them: ⌈log₂ n⌉ + n-1 rounds, in which the root
// sends less than 2S bytes (van de Geijn's broadcast).
func scatterAllgather(c Collective) schedule {
	levels := ceilLog2(c.ranks())
	return c.everyone(levels+c.ranks()-1, 0, func(t team, i int) (r Round) {
		if i < levels {
			level := levels - 1 - i
			child := t.me | 1<<level
			t.data = t.data.blocks(min(child, t.n), min(child+1<<level, t.n), t.n)
			return treeBroadcast(t, level)
		}
		next, out, in := mod(t.me+1, t.n), mod(t.me-(i-levels), t.n), mod(t.me-(i-levels)-1, t.n)
		if !inSubtree(next, out) {
			r.send(t.rank(next), t.data.block(out, t.n).in(t.latest(t.me > 0)))
		}
		if !inSubtree(t.me, in) {
			r.recv(t.rank(t.me-1), t.data.block(in, t.n).in(Output))
		}
		return r
	})
}

// inSubtree reports whether m is top or descends from it in a binomial tree.
func inSubtree(top, m int) bool { return top == 0 || m >= top && m < top+top&-top }

// treeBarrier signals up a binomial tree and back down: 2⌈log₂ n⌉ rounds, but
// only 2(n-1) signals in all.
func treeBarrier(c Collective) schedule {
	levels := ceilLog2(c.ranks())
	return c.everyone(2*levels, 0, func(t team, i int) Round {
		other := t.treeEdge(min(i, 2*levels-1-i))
		if other == t.me {
			return Round{}
		}
		signal := []Message{{Peer: t.rank(other), Tag: barrierTag}}
		if rising := i < levels; rising == (other < t.me) {
			return Round{Sends: signal}
		}
		return Round{Recvs: signal}
	})
}

func dissemination(c Collective) schedule {
	p := Barrier(c.ranks())
	return schedule{p.Rounds, 0, p.Round}
}
