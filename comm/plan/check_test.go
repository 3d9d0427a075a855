package plan

import (
	"testing"

	"github.com/halometer/halometer/lattice"
)

// tamper changes one round of one rank.
func tamper(p Plan, rank, round int, change func(*Round)) Plan {
	sound := p.Round
	p.Round = func(at, i int) Round {
		r := sound(at, i)
		if at == rank && i == round {
			change(&r)
		}
		return r
	}
	return p
}

func TestCheckRejectsBrokenCollectives(t *testing.T) {
	c := Collective{Op: OpAllreduce, Algorithm: "recursive-doubling", Nodes: EqualNodes(1, 4), Bytes: 64}
	sound, err := c.Plan()
	if err != nil {
		t.Fatal(err)
	}
	half := func(b Buffer, i int64) Span { return Span{b, 32 * i, 32} }
	// In round 1, rank 0 sends Output to rank 2, receives into Scratch and adds.
	for _, broken := range []struct {
		want   string
		change func(*Round)
	}{
		{"meets no send", func(r *Round) { r.Sends = nil }},
		{"meets no receive", func(r *Round) { r.Recvs = nil }},
		{"meets no send", func(r *Round) { r.Sends[0].Tag++ }},
		{"meets no receive", func(r *Round) { r.Sends = append(r.Sends, Message{Peer: 9}) }},
		{"a second one", func(r *Round) { r.Sends = append(r.Sends, r.Sends[0]) }},
		{"to itself", func(r *Round) { r.Sends[0].Peer = 0 }},
		{"expects 64 bytes", func(r *Round) { r.Sends[0].Span.Size-- }},
		{"outside", func(r *Round) { r.Recvs[0].Span.Offset++ }},
		{"outside", func(r *Round) { r.Sends[0].Span.Offset-- }},
		{"writes to Input", func(r *Round) { r.After[0].Dst.Buffer = Input }},
		{"writes to Input", func(r *Round) { r.Recvs[0].Span.Buffer = Input }},
		{"in flight", func(r *Round) { r.Recvs[0].Span.Buffer = Output }},
		{"in flight", func(r *Round) { r.During = addCopy(nil, half(Output, 0), half(Input, 0)) }},
		{"in flight", func(r *Round) { r.During = addCopy(nil, half(Scratch, 0), half(Input, 0)) }},
		{"never written", func(r *Round) { r.Before = r.After }},
		{"twice", func(r *Round) { r.After = append(r.After, r.After...) }},
		{"it reduces", func(r *Round) { r.After = addReduce(nil, half(Output, 0), half(Output, 0), half(Scratch, 1)) }},
		{"differs in size", func(r *Round) { r.After[0].B.Size -= 8 }},
		{"overlaps", func(r *Round) { r.After = addCopy(r.After, half(Output, 0), Span{Output, 8, 32}) }},
		{"ranks [0 1], not", func(r *Round) { r.After = nil }},
		{"byte 32 of Output holds byte 0", func(r *Round) { r.After = addCopy(r.After, half(Output, 1), half(Output, 0)) }},
	} {
		wantError(t, Check(tamper(sound, 0, 1, broken.change), c), broken.want)
	}
}

func TestCheckRejectsBrokenHalos(t *testing.T) {
	h := pairOfRanks(Concurrent)
	swapGhosts := func(r *Round) { r.Recvs[0].Span, r.Recvs[1].Span = r.Recvs[1].Span, r.Recvs[0].Span }
	wantError(t, Check(tamper(h.Plan(), 1, 0, swapGhosts), h), "byte 0 of Output holds byte 49152")
	wantError(t, Check(tamper(h.Plan(), 1, 0, func(r *Round) { r.Recvs[0].Span = r.Recvs[1].Span }), h), "overlap")
	for _, kind := range []Kind{Pack, Unpack, Boundary} {
		wantError(t, Check(tamper(h.Plan(), 1, 0, func(r *Round) { r.During = []Step{{Kind: kind}} }), h), "in flight")
	}
	wantError(t, Check(tamper(h.Plan(), 1, 0, func(r *Round) { r.Before = []Step{{Kind: Boundary}} }), h), "never written")

	ring := Halo{Mode: Concurrent, Placement: lattice.Placement{Layout: lattice.Extent{1, 1, 1, 16}, Block: lattice.Extent{1, 1, 1, 1}}}
	short := ring.Plan()
	short.Rounds -= 2
	wantError(t, Check(short, ring), "before every rank has begun")
}
