package plan

// vector is a run of bytes that is cut into blocks of whole elements.
type vector struct {
	offset, size int64
	element      int64
}

// in returns the whole vector as a span of a buffer.
func (v vector) in(b Buffer) Span { return Span{b, v.offset, v.size} }

// blocks returns blocks lo to hi-1 of n. Where the elements do not share out
// evenly, the first blocks have one more.
func (v vector) blocks(lo, hi, n int) vector {
	count := v.size / v.element
	each, extra := count/int64(n), count%int64(n)
	start := func(i int) int64 { return (each*int64(i) + min(int64(i), extra)) * v.element }
	return vector{v.offset + start(lo), start(hi) - start(lo), v.element}
}

// block returns block i of n, where i wraps around.
func (v vector) block(i, n int) vector {
	i = mod(i, n)
	return v.blocks(i, i+1, n)
}

// arc returns count blocks of n from first on, which are two runs where they
// wrap around. Either may be empty.
func (v vector) arc(first, count, n int) [2]vector {
	first = mod(first, n)
	end := min(first+count, n)
	return [2]vector{v.blocks(first, end, n), v.blocks(0, first+count-end, n)}
}

func mod(i, n int) int { return (i%n + n) % n }

// team is the ranks that run an algorithm on a vector, as one of them sees it.
// Members are numbered from 0, which is the root if there is one.
type team struct {
	me, n int
	data  vector
	own   Buffer // where this member's contribution lies at the start

	first, root int    // member m is rank first + (root+m) mod n,
	leaders     *Nodes // or, if this is set, the first rank of node m
}

// rank returns the rank of a member, whose number wraps around.
func (t team) rank(member int) int {
	member = mod(t.root+member, t.n)
	if t.leaders != nil {
		return t.leaders.First(member)
	}
	return t.first + member
}

// latest returns where this member's data lies: in Output once it has changed.
func (t team) latest(changed bool) Buffer {
	if changed {
		return Output
	}
	return t.own
}

// send adds a message, unless it is empty. Messages between two ranks are
// tagged in the order in which they are added.
func (r *Round) send(peer int, s Span) { r.Sends = addMessage(r.Sends, peer, s) }

// recv is the counterpart of send.
func (r *Round) recv(peer int, s Span) { r.Recvs = addMessage(r.Recvs, peer, s) }

func addMessage(to []Message, peer int, s Span) []Message {
	if s.Size == 0 {
		return to
	}
	tag := 0
	if last := len(to) - 1; last >= 0 && to[last].Peer == peer {
		tag = to[last].Tag + 1
	}
	return append(to, Message{peer, tag, s})
}

// addCopy adds the step dst = src, unless it is empty.
func addCopy(to []Step, dst, src Span) []Step {
	if src.Size == 0 {
		return to
	}
	return append(to, Step{Kind: Copy, Dst: dst, A: src})
}

// addReduce adds the step dst = a op b, unless it is empty.
func addReduce(to []Step, dst, a, b Span) []Step {
	if dst.Size == 0 {
		return to
	}
	return append(to, Step{Kind: Reduce, Dst: dst, A: a, B: b})
}

// absorb receives a member's v and reduces it with this member's, which lies
// in mine, into Output. While that is still Input the message lands straight in
// Output, so nothing is ever copied. The lower member's operand comes first,
// which gives two members that swap data the same bits, NaNs included.
func (t team) absorb(r *Round, member int, v vector, mine Buffer) {
	a, b := v.in(mine), v.in(Output)
	if mine == Output {
		b = Span{Scratch, 0, v.size}
	}
	r.recv(t.rank(member), b)
	if member < t.me {
		a, b = b, a
	}
	r.After = addReduce(r.After, v.in(Output), a, b)
}

// schedule is an algorithm fitted to one collective.
type schedule struct {
	rounds  int
	scratch int64
	round   func(rank, i int) Round
}
