package plan

// fromInput turns an allgather of blocks that lie in Output into one whose
// blocks begin in Input. The first round sends only a member's own block, so
// it is sent from Input and copied while it travels.
func fromInput(gather func(team, int) Round) func(team, int) Round {
	return func(t team, i int) Round {
		r := gather(t, i)
		if own := t.data.block(t.me, t.n); i == 0 && own.size > 0 {
			r.Sends[0].Span = Span{Input, 0, own.size}
			r.During = addCopy(nil, own.in(Output), r.Sends[0].Span)
		}
		return r
	}
}

// ringAllgather takes n-1 rounds and sends S(n-1)/n bytes, all to the next rank.
func ringAllgather(c Collective) schedule { return c.everyone(c.ranks()-1, 0, fromInput(ringGather)) }

// bruckAllgather doubles the blocks that a rank holds in each of ⌈log₂ n⌉
// rounds, and sends S(n-1)/n bytes (Bruck et al., 1997). Blocks land in their
// final places, so those that wrap round the end travel as a second message.
func bruckAllgather(c Collective) schedule {
	return c.everyone(ceilLog2(c.ranks()), 0, fromInput(func(t team, i int) (r Round) {
		held := 1 << i
		count := min(held, t.n-held)
		for _, run := range t.data.arc(t.me, count, t.n) {
			r.send(t.rank(t.me-held), run.in(Output))
		}
		for _, run := range t.data.arc(t.me+held, count, t.n) {
			r.recv(t.rank(t.me+held), run.in(Output))
		}
		return r
	}))
}

// ringReduceScatter takes n-1 rounds and sends S(n-1)/n bytes, all to the next
// rank. Blocks in transit alternate between two slots of Scratch.
func ringReduceScatter(c Collective) schedule {
	n := c.ranks()
	slot := c.data().block(0, n).size
	at := func(block vector, round int) Span {
		if round == n-2 {
			return Span{Output, 0, block.size}
		}
		return Span{Scratch, int64(round%2) * slot, block.size}
	}
	return c.everyone(n-1, int64(min(n-2, 2))*slot, func(t team, i int) Round { return ringReduce(t, i, at) })
}

// halvingReduceScatter halves the blocks that a rank works on in each of
// ⌈log₂ n⌉ rounds, for any n, and sends S(n-1)/n bytes. A rank keeps the blocks
// from its own onwards, and gives the farther half to the rank where they begin.
// Scratch holds the first round's half, followed by what later rounds receive.
func halvingReduceScatter(c Collective) schedule {
	n, rounds := c.ranks(), ceilLog2(c.ranks())
	half := c.data().blocks(0, (n+1)/2, n).size
	scratch := c.spare(vector{size: half + c.data().blocks(0, (n+1)/4, n).size})
	return c.everyone(rounds, scratch, func(t team, i int) (r Round) {
		before, after := (n-1)>>i+1, (n-1)>>(i+1)+1
		// held returns where runs of blocks lie that begin so far past the rank's own.
		held := func(past, count int) (spans [2]Span) {
			skipped := t.data.arc(t.me, past, n)
			offset := skipped[0].size + skipped[1].size
			for k, run := range t.data.arc(t.me+past, count, n) {
				spans[k] = Span{Scratch, offset, run.size}
				if i == 0 {
					spans[k] = run.in(Input)
				}
				offset += run.size
			}
			return spans
		}
		for _, s := range held(after, before-after) {
			r.send(t.rank(t.me+after), s)
		}
		dst := Span{Buffer: Scratch}
		if i == rounds-1 {
			dst.Buffer = Output
		}
		for _, mine := range held(0, before-after) {
			dst = Span{dst.Buffer, dst.end(), mine.Size}
			theirs := dst
			if i > 0 && i < rounds-1 {
				theirs.Offset += half
			}
			r.recv(t.rank(t.me-after), theirs)
			r.After = addReduce(r.After, dst, theirs, mine)
		}
		if i == 0 && n%2 == 1 { // the middle block meets no partner yet
			middle := t.data.block(t.me+after-1, n)
			r.During = addCopy(nil, Span{Scratch, dst.end(), middle.size}, middle.in(Input))
		}
		return r
	})
}
