package plan

import "github.com/halometer/halometer/lattice"

// Packed returns the exchange with a Pack step before it and an Unpack step
// after it. Each reads and writes the bytes of all faces.
func (h Halo) Packed() Plan {
	traffic := 2 * float64(h.Faces.Sent(h.Directions()))
	return h.around(Step{Kind: Pack, Bytes: traffic}, nil, Step{Kind: Unpack, Bytes: traffic})
}

// Overlapped returns one application of a problem's operator: Pack, then
// Interior while the first round's faces travel, and Boundary when the exchange
// is over. Flops and Bytes are the problem's counts for the sites of each step.
// Pack reads a whole spinor for each half that it writes.
func (h Halo) Overlapped(problem lattice.Problem) Plan {
	sites := func(kind Kind, n int) Step {
		return Step{Kind: kind, Flops: float64(n) * problem.SiteFlops(), Bytes: float64(n) * problem.SiteTraffic()}
	}
	all, interior := problem.Sites(h.Placement.Layout), problem.InteriorSites(h.Placement.Layout)
	pack := Step{Kind: Pack, Bytes: 3 * float64(h.Faces.Sent(h.Directions()))}
	return h.around(pack, []Step{sites(Interior, interior)}, sites(Boundary, all-interior))
}

// around adds steps to the first and the last round of the exchange.
func (h Halo) around(before Step, during []Step, after Step) Plan {
	exchange := h.Plan()
	p := exchange
	p.Rounds = max(exchange.Rounds, 1)
	p.Round = func(rank, i int) (r Round) {
		if i < exchange.Rounds {
			r = exchange.Round(rank, i)
		}
		if i == 0 {
			r.Before, r.During = []Step{before}, append(r.During, during...)
		}
		if i == p.Rounds-1 {
			r.After = []Step{after}
		}
		return r
	}
	return p
}

// WithoutMessages returns the plan's steps alone, so that they can be timed.
func (p Plan) WithoutMessages() Plan {
	whole := p.Round
	p.Round = func(rank, i int) Round {
		r := whole(rank, i)
		r.Sends, r.Recvs = nil, nil
		return r
	}
	return p
}
