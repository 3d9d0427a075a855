package plan

import (
	"math/bits"

	"github.com/halometer/halometer/lattice"
)

// barrierTag keeps a barrier's signals apart from a halo's faces.
const barrierTag = lattice.Directions

// Barrier returns the dissemination barrier: ⌈log₂ n⌉ rounds, in round i of
// which each rank signals the one 2^i ahead of it.
func Barrier(ranks int) Plan {
	return Plan{Name: "dissemination", Ranks: ranks, Rounds: ceilLog2(ranks), Round: func(rank, i int) Round {
		return exchange(Message{Peer: (rank + 1<<i) % ranks, Tag: barrierTag}, Message{Peer: (rank + ranks - 1<<i) % ranks, Tag: barrierTag})
	}}
}

// exchange is a round of one send and one receive, made in one allocation.
func exchange(send, recv Message) Round {
	both := []Message{send, recv}
	return Round{Sends: both[:1:1], Recvs: both[1:]}
}

// ceilLog2 returns the least k with 2^k ≥ n.
func ceilLog2(n int) int { return bits.Len(uint(n - 1)) }
