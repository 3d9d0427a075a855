package plan

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// checkCollective proves a collective, and the promises about its cost.
func checkCollective(t rapid.TB, c Collective) {
	p, err := c.Plan()
	if err == nil {
		err = Check(p, c)
	}
	if err != nil {
		t.Fatalf("%+v: %v", c, err)
	}
	if padded := c.data().block(0, p.Ranks).size * int64(p.Ranks); p.Sizes[Scratch] > padded {
		t.Fatalf("%+v: %d bytes of scratch for a vector of %d", c, p.Sizes[Scratch], padded)
	}
	for rank := range p.Ranks {
		for i := range p.Rounds {
			r := p.Round(rank, i)
			for _, s := range append(r.Before, append(r.During, r.After...)...) {
				if (s.Dst.Offset|s.Dst.Size|s.A.Offset|s.B.Offset)%c.data().element != 0 {
					t.Fatalf("%+v: step %+v cuts an element", c, s)
				}
				if c.Op == OpAllreduce && p.Ranks > 1 && s.Kind == Copy {
					t.Fatalf("%+v: a needless copy, %+v", c, s)
				}
			}
		}
	}
}

func TestEveryAlgorithmOnSmallCases(t *testing.T) {
	for _, a := range algorithms {
		for ranks := 1; ranks <= 17; ranks++ {
			for _, count := range []int{0, 1, ranks - 1, ranks, ranks + 1, 7*ranks + ranks/2} {
				c := Collective{Op: a.op, Algorithm: a.name, Nodes: EqualNodes(1, ranks), Bytes: int64(count), Root: ranks / 3}
				if a.op.Reduces() {
					c.Bytes *= 8
				}
				checkCollective(t, c)
			}
		}
	}
}

func TestEveryAlgorithmOnAnyNodesAndLength(t *testing.T) {
	for _, op := range Ops() {
		for _, name := range append(op.Algorithms(), Auto) {
			t.Run(string(op)+"/"+name, rapid.MakeCheck(func(t *rapid.T) {
				c := Collective{Op: op, Algorithm: name, Type: Type(rapid.IntRange(0, 2).Draw(t, "type"))}
				c.Nodes = NewNodes(rapid.SliceOfN(rapid.IntRange(1, 6), 1, 7).Draw(t, "ranks per node"))
				c.Root = rapid.IntRange(0, c.ranks()-1).Draw(t, "root")
				c.Bytes = rapid.Int64Range(0, 1<<21).Draw(t, "elements") * c.data().element
				checkCollective(t, c)
			}))
		}
	}
}

func TestVectorsBeyondFourGiB(t *testing.T) {
	for _, a := range algorithms {
		checkCollective(t, Collective{Op: a.op, Algorithm: a.name, Nodes: NewNodes([]int{2, 1}), Bytes: 1<<56 - 8})
	}
}

// The rounds and bytes that docs/collectives.md gives, for 8 ranks on 2 nodes
// and a vector of 800 bytes.
func TestRoundsAndBytesAreAsDocumented(t *testing.T) {
	want := map[string][2]int{
		"barrier/dissemination": {3, 0}, "barrier/tree": {6, 0},
		"allreduce/recursive-doubling": {3, 2400}, "allreduce/ring": {14, 1400}, "allreduce/segmented-ring": {14, 1400},
		"allreduce/rabenseifner": {6, 1400}, "allreduce/two-level": {5, 2400},
		"reduce/binomial": {3, 2400}, "reduce/ring": {8, 1400},
		"broadcast/binomial": {3, 2400}, "broadcast/scatter-allgather": {10, 1400},
		"allgather/bruck": {3, 700}, "allgather/ring": {7, 700},
		"reduce-scatter/recursive-halving": {3, 700}, "reduce-scatter/ring": {7, 700},
		"alltoall/bruck": {3, 1200}, "alltoall/direct": {1, 700}, "alltoall/pairwise": {7, 700},
	}
	for _, a := range algorithms {
		p, err := Collective{Op: a.op, Algorithm: a.name, Nodes: EqualNodes(2, 4), Bytes: 800, Type: Float32}.Plan()
		if err != nil {
			t.Fatal(err)
		}
		var busiest int64
		for rank := range p.Ranks {
			var sent, received int64
			for i := range p.Rounds {
				r := p.Round(rank, i)
				sent, received = sent+bytesOf(r.Sends), received+bytesOf(r.Recvs)
			}
			busiest = max(busiest, sent, received)
		}
		name := string(a.op) + "/" + a.name
		if got := [2]int{p.Rounds, int(busiest)}; got != want[name] {
			t.Errorf("%s: rounds and bytes %v, want %v", name, got, want[name])
		}
	}
}

func bytesOf(messages []Message) (bytes int64) {
	for _, m := range messages {
		bytes += m.Span.Size
	}
	return bytes
}

func TestTwoLevelCrossesNodesOnlyBetweenLeaders(t *testing.T) {
	nodes := NewNodes([]int{3, 1, 4, 2, 5})
	p, err := Collective{Op: OpAllreduce, Algorithm: "two-level", Nodes: nodes, Bytes: 64}.Plan()
	if err != nil {
		t.Fatal(err)
	}
	leads := func(rank int) bool { return rank == nodes.First(nodes.Of(rank)) }
	for rank := range p.Ranks {
		for i := range p.Rounds {
			for _, m := range p.Round(rank, i).Sends {
				if nodes.Of(rank) != nodes.Of(m.Peer) && (!leads(rank) || !leads(m.Peer)) {
					t.Errorf("rank %d sends to rank %d on another node", rank, m.Peer)
				}
			}
		}
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("error %v, want one with %q", err, part)
	}
}

func TestBadCollectivesAreRefused(t *testing.T) {
	four := EqualNodes(1, 4)
	for want, c := range map[string]Collective{
		"barrier, allreduce, reduce":   {Op: "scan", Nodes: four},
		"recursive-doubling, ring":     {Op: OpAllreduce, Algorithm: "bruck", Nodes: four},
		"a multiple of 8, such as 16":  {Op: OpReduce, Nodes: four, Bytes: 12},
		"root 4 is not among 4 ranks":  {Op: OpBroadcast, Nodes: four, Root: 4},
		"choose a size from 0 to 2^56": {Op: OpAlltoall, Nodes: four, Bytes: -1},
		"at least one":                 {Op: OpBarrier},
	} {
		_, err := c.Plan()
		wantError(t, err, want)
	}
}

func TestAutoChoosesAsDocumented(t *testing.T) {
	two, eight := EqualNodes(1, 2), EqualNodes(2, 4)
	for _, c := range []Collective{
		{Op: OpAllreduce, Algorithm: "recursive-doubling", Nodes: two, Bytes: 1 << 20},
		{Op: OpAllreduce, Algorithm: "segmented-ring", Nodes: two, Bytes: 1 << 20, OverTCP: true},
		{Op: OpAllreduce, Algorithm: "segmented-ring", Nodes: two, Bytes: 16 << 20},
		{Op: OpAllreduce, Algorithm: "ring", Nodes: two, Bytes: 16 << 20, OnDevice: true},
		{Op: OpAllreduce, Algorithm: "two-level", Nodes: eight, Bytes: 8},
		{Op: OpAllreduce, Algorithm: "rabenseifner", Nodes: eight, Bytes: 64 << 10},
		{Op: OpAllreduce, Algorithm: "ring", Nodes: eight, Bytes: 16 << 20},
		{Op: OpBroadcast, Algorithm: "binomial", Nodes: two, Bytes: 16 << 20},
		{Op: OpBroadcast, Algorithm: "scatter-allgather", Nodes: eight, Bytes: 512 << 10},
		{Op: OpAlltoall, Algorithm: "bruck", Nodes: eight, Bytes: 2 << 10},
		{Op: OpAlltoall, Algorithm: "direct", Nodes: eight, Bytes: 4 << 10},
	} {
		want := c.Algorithm
		c.Algorithm = Auto
		if p, err := c.Plan(); err != nil || p.Name != want {
			t.Errorf("%+v: %s, %v; want %s", c, p.Name, err, want)
		}
	}
}
