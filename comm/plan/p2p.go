package plan

import (
	"fmt"

	"github.com/halometer/halometer/lattice"
)

// Test is a point-to-point test, defined as in the OSU benchmarks.
type Test string

// The tests.
const (
	Latency       Test = "latency" // one message there, then one back
	Bandwidth     Test = "bw"      // a window of messages one way, then an acknowledgement
	Bidirectional Test = "bibw"    // a window of messages both ways at once
	Rate          Test = "rate"    // as Bandwidth, meant for many pairs at once
)

// Tests lists the tests.
func Tests() []Test { return []Test{Latency, Bandwidth, Bidirectional, Rate} }

// ParseTest reads the name of a test, in any case.
func ParseTest(s string) (Test, error) { return parseName("test", s, Tests()) }

const (
	// DefaultWindow is the number of messages that OSU keeps in flight.
	DefaultWindow = 64

	maxWindow = 1 << 16

	// separateWindow is the most bytes for which each message of a window has
	// a buffer of its own; this much stays in cache, as OSU's one buffer does.
	separateWindow = 256 << 10
)

// Pair is two ranks of a test. From sends first.
type Pair struct{ From, To int }

// PointToPoint is a test that all Pairs run at once while other ranks idle.
//
// A window of up to 256 KiB lies side by side in Input and Output, so that
// every message can be verified. A larger one uses one buffer for all its
// messages, as OSU does, and so has OSU's footprint in cache and in memory.
type PointToPoint struct {
	Test   Test
	Ranks  int
	Pairs  []Pair
	Bytes  int64 // of one message
	Window int   // zero means DefaultWindow; Latency ignores it
}

// InFlight returns how many messages a rank sends at once.
func (t PointToPoint) InFlight() int {
	switch {
	case t.Test == Latency:
		return 1
	case t.Window == 0:
		return DefaultWindow
	}
	return t.Window
}

func (t PointToPoint) bothWays() bool { return t.Test == Latency || t.Test == Bidirectional }

// slots returns how many buffers the messages of a window take turns in.
func (t PointToPoint) slots() int64 {
	if window := int64(t.InFlight()); t.Bytes <= separateWindow/window {
		return window
	}
	return 1
}

// Result implements [Goal]: a rank that receives holds its partner's whole Input.
func (t PointToPoint) Result(rank int) []Part {
	all := Span{Output, 0, t.slots() * t.Bytes}
	for _, pair := range t.Pairs {
		switch {
		case all.Size == 0:
		case rank == pair.To:
			return []Part{{all, pair.From, 0}}
		case rank == pair.From && t.bothWays():
			return []Part{{all, pair.To, 0}}
		}
	}
	return nil
}

// Synchronises implements [Goal].
func (t PointToPoint) Synchronises() bool { return false }

// Plan returns the test as a plan.
func (t PointToPoint) Plan() (Plan, error) {
	pairOf, err := t.pairsByRank()
	if err != nil {
		return Plan{}, err
	}
	p := Plan{Name: string(t.Test), Ranks: t.Ranks, Rounds: 2}
	p.Sizes[Input], p.Sizes[Output] = t.slots()*t.Bytes, t.slots()*t.Bytes
	if t.Test == Bidirectional {
		p.Rounds = 1
	}
	p.Round = func(rank, i int) Round {
		pair, busy := pairOf[rank]
		peer, sends := pair.From+pair.To-rank, (rank == pair.From) == (i == 0)
		switch {
		case !busy:
			return Round{}
		case t.Test == Bidirectional:
			return Round{Sends: t.messages(peer, Input, i), Recvs: t.messages(peer, Output, i)}
		case sends:
			return Round{Sends: t.messages(peer, Input, i)}
		}
		return Round{Recvs: t.messages(peer, Output, i)}
	}
	return p, nil
}

// messages returns one side of a round: a window, or its acknowledgement.
func (t PointToPoint) messages(peer int, b Buffer, round int) []Message {
	if round == 1 && t.Test != Latency {
		return []Message{{Peer: peer}}
	}
	window := make([]Message, t.InFlight())
	for k := range window {
		window[k] = Message{peer, k, Span{b, int64(k) % t.slots() * t.Bytes, t.Bytes}}
	}
	return window
}

// pairsByRank validates the test and indexes its pairs.
func (t PointToPoint) pairsByRank() (map[int]Pair, error) {
	if _, err := parseExact("test", t.Test, Tests()); err != nil {
		return nil, err
	}
	switch {
	case t.Bytes < 0 || t.Bytes > lattice.MaxFace:
		return nil, fmt.Errorf("a message of %d bytes: choose a size from 0 to 2^56", t.Bytes)
	case t.Window < 0 || t.Window > maxWindow:
		return nil, fmt.Errorf("a window of %d messages: choose from 1 to %d", t.Window, maxWindow)
	case len(t.Pairs) == 0:
		return nil, fmt.Errorf("%s on %d ranks has no pair: it needs at least two ranks", t.Test, t.Ranks)
	}
	pairOf := make(map[int]Pair, 2*len(t.Pairs))
	for _, pair := range t.Pairs {
		for _, rank := range []int{pair.From, pair.To} {
			if rank < 0 || rank >= t.Ranks {
				return nil, fmt.Errorf("pair %d,%d is not among %d ranks: choose from 0 to %d", pair.From, pair.To, t.Ranks, t.Ranks-1)
			}
			if _, taken := pairOf[rank]; taken {
				return nil, fmt.Errorf("pair %d,%d uses rank %d a second time: name each rank once", pair.From, pair.To, rank)
			}
			pairOf[rank] = pair
		}
	}
	return pairOf, nil
}
