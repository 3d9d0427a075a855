package report

// SetRates derives BytesPerS, BusBytesPerS and MessagesPerS from the row's
// sizes and median time. Measured, simulated and imported rows all get their
// rates here, so that they mean the same:
//
//   - halo (also over NCCL): SentBytes / t, for one rank and one way.
//   - p2p and check, as OSU defines them: latency is Bytes / t; for bw, bibw and
//     rate, t is one window of Window messages, bibw adds both directions, and
//     rate adds all Pairs.
//   - collectives, as nccl-tests defines them: Bytes / t, and that times the
//     operation's bus factor.
//   - all others: SentBytes / t if SentBytes is set, else Bytes / t.
//
// A row without a time gets no rates.
func (r *Row) SetRates() {
	r.BytesPerS, r.BusBytesPerS, r.MessagesPerS = 0, 0, 0
	if r.Median <= 0 {
		return
	}
	r.BytesPerS = r.countedBytes() / r.Median
	switch {
	case r.Bench == P2P && r.Case != "latency":
		r.MessagesPerS = r.messages() / r.Median
	case r.isCollective():
		r.BusBytesPerS = r.BytesPerS * busFactor(r.Case, r.Ranks)
	}
}

// countedBytes is what one iteration moves, as BytesPerS counts it.
func (r *Row) countedBytes() float64 {
	switch {
	case r.Bench == P2P || r.Bench == Check:
		return float64(r.Bytes) * r.messages()
	case r.isCollective():
		return float64(r.Bytes)
	case r.isHalo() || r.Bench == Size || r.SentBytes > 0:
		return r.SentBytes
	}
	return float64(r.Bytes)
}

// messages counts those of one iteration of a point-to-point test.
func (r *Row) messages() float64 {
	window := float64(max(r.Window, 1))
	switch r.Case {
	case "bw":
		return window
	case "bibw":
		return 2 * window
	case "rate":
		return window * float64(max(r.Pairs, 1))
	}
	return 1
}

func (r *Row) isHalo() bool { return r.Bench == Halo || r.Bench == NCCL && r.Case == "halo" }

func (r *Row) isCollective() bool { return (r.Bench == Coll || r.Bench == NCCL) && r.Case != "halo" }

// busFactor turns a collective's algorithm bandwidth into what one rank's link
// carries one way. It is 0 where it depends on a rank count that is unknown.
func busFactor(op string, ranks int) float64 {
	others := 0.0
	if ranks > 0 {
		others = float64(ranks-1) / float64(ranks)
	}
	switch op {
	case "allreduce":
		return 2 * others
	case "allgather", "reduce-scatter", "alltoall", "gather", "scatter":
		return others
	}
	return 1
}
