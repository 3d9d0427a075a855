package plan

// slot returns where this member's Output holds the block from another.
func (t team) slot(from int) Span {
	size := t.data.block(t.me, t.n).size
	return Span{Output, int64(mod(from, t.n)) * size, size}
}

// swap adds the messages to the member so far ahead and from the one as far behind.
func (t team) swap(r *Round, distance int) {
	r.send(t.rank(t.me+distance), t.data.block(t.me+distance, t.n).in(Input))
	r.recv(t.rank(t.me-distance), t.slot(t.me-distance))
}

// keepOwn starts round i: the first copies the block that a member sends itself.
func (t team) keepOwn(i int) (r Round) {
	if i == 0 {
		r.During = addCopy(nil, t.slot(t.me), t.data.block(t.me, t.n).in(Input))
	}
	return r
}

// directAlltoall sends all n-1 blocks in one round: S(n-1)/n bytes.
func directAlltoall(c Collective) schedule {
	return c.everyone(1, 0, func(t team, i int) Round {
		r := t.keepOwn(i)
		for distance := 1; distance < t.n; distance++ {
			t.swap(&r, distance)
		}
		return r
	})
}

// pairwiseAlltoall sends one block in each of n-1 rounds, so that no rank
// receives from two at once: S(n-1)/n bytes.
func pairwiseAlltoall(c Collective) schedule {
	return c.everyone(c.ranks()-1, 0, func(t team, i int) Round {
		r := t.keepOwn(i)
		t.swap(&r, i+1)
		return r
	})
}

// bruckAlltoall takes ⌈log₂ n⌉ rounds and sends about S/2 bytes in each (Bruck
// et al., 1997). Round i moves, by 2^i ranks, every block whose whole journey
// has bit i set. Scratch holds the outgoing message and then the incoming one.
func bruckAlltoall(c Collective) schedule {
	half := int64(c.ranks()/2) * c.data().block(0, c.ranks()).size
	return c.everyone(ceilLog2(c.ranks()), 2*half, func(t team, i int) Round {
		r, hop := t.keepOwn(i), 1<<i
		out, in := Span{Scratch, 0, 0}, Span{Scratch, half, 0}
		for journey := hop; journey < t.n; journey = (journey + 1) | hop {
			left := journey &^ (hop - 1)
			leaving := t.data.block(t.me+left, t.n)
			sources := [2]Span{leaving.in(Input)}
			if left != journey {
				sources = t.stopover(journey, leaving.size)
			}
			for _, s := range sources {
				r.Before = addCopy(r.Before, Span{Scratch, out.end(), s.Size}, s)
				out.Size += s.Size
			}
			for _, s := range t.stopover(journey, t.data.block(t.me+left-hop, t.n).size) {
				r.After = addCopy(r.After, s, Span{Scratch, in.end(), s.Size})
				in.Size += s.Size
			}
		}
		r.send(t.rank(t.me+hop), out)
		r.recv(t.rank(t.me-hop), in)
		return r
	})
}

// stopover returns where a block waits between hops: in the slot of the block
// that will end the same journey here. A block for another member may be one
// element longer than the slot; that element waits behind all the slots.
func (t team) stopover(journey int, size int64) [2]Span {
	slot := t.slot(t.me - journey)
	fits := min(size, slot.Size)
	return [2]Span{
		{Output, slot.Offset, fits},
		{Output, int64(t.n)*slot.Size + int64(journey)*t.data.element, size - fits},
	}
}
