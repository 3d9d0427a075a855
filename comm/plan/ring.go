package plan

// home says where a ring keeps the block that it has reduced in a round.
type home func(block vector, round int) Span

func inOutput(block vector, _ int) Span { return block.in(Output) }

// ringReduce is round i of the n-1 that leave block m reduced on member m.
// Each block travels once round the ring and gains a contribution at each stop.
func ringReduce(t team, i int, at home) (r Round) {
	out, in := t.data.block(t.me-i-1, t.n), t.data.block(t.me-i-2, t.n)
	if i == 0 {
		r.send(t.rank(t.me+1), out.in(Input))
	} else {
		r.send(t.rank(t.me+1), at(out, i-1))
	}
	r.recv(t.rank(t.me-1), at(in, i))
	r.After = addReduce(nil, at(in, i), at(in, i), in.in(Input))
	return r
}

// ringGather is round i of the n-1 that pass block m of member m's Output to all.
func ringGather(t team, i int) (r Round) {
	r.send(t.rank(t.me+1), t.data.block(t.me-i, t.n).in(Output))
	r.recv(t.rank(t.me-1), t.data.block(t.me-i-1, t.n).in(Output))
	return r
}
