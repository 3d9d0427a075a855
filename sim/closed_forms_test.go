package sim

import (
	"strings"
	"testing"

	"github.com/halometer/halometer/comm/plan"
	"github.com/halometer/halometer/lattice"
)

func TestClosedForms(t *testing.T) {
	const (
		large = perSend + handshake + wireDelay // what a large message pays besides its bytes
		wire  = mega / nicRate
	)
	tree := []string{"switch.topology=fat-tree", "switch.group_nodes=2"}
	fly := []string{"switch.topology=dragonfly", "switch.group_nodes=2", "switch.groups=5"}
	across := []transfer{{0, 2, mega}, {1, 3, mega}}
	for _, c := range []struct {
		name     string
		settings []string
		perNode  int
		plan     plan.Plan
		want     float64
	}{
		{"eager ping-pong", nil, 1, rounds(2, []transfer{{0, 1, 10_000}}, []transfer{{1, 0, 10_000}}), 2 * (perSend + 10_000/nicRate + wireDelay)},
		{"rendezvous ping-pong", nil, 1, rounds(2, []transfer{{0, 1, mega}}, []transfer{{1, 0, mega}}), 2 * (large + wire)},
		{"slower eager bytes", []string{"network.eager_bandwidth=1GB/s"}, 1, rounds(2, []transfer{{0, 1, 10_000}}), perSend + 10e-6 + wireDelay},
		{"overheads add up", nil, 1, rounds(2, []transfer{{0, 1, 8}, {0, 1, 8}, {0, 1, 8}}), 3*perSend + wireDelay},
		{"incast", nil, 1, rounds(4, []transfer{{1, 0, mega}, {2, 0, mega}, {3, 0, mega}}), large + 3*wire},
		{"both ways at once", []string{"network.duplex=80%"}, 1, rounds(2, []transfer{{0, 1, mega}, {1, 0, mega}}), large + wire/0.8},
		{"a short flow gives its share back", nil, 1, rounds(3, []transfer{{1, 0, mega}, {2, 0, 3 * mega}}), large + 4*wire},
		// Rank 3's flow to rank 0 gets a third, so its other one gets two thirds.
		{"max-min", nil, 1, rounds(5, []transfer{{1, 0, mega}, {2, 0, mega}, {3, 0, mega}, {3, 4, 3 * mega}}), large + 4*wire},
		{"a rendezvous waits for its receiver", nil, 1, rounds(3, []transfer{{2, 1, mega}}, []transfer{{0, 1, mega}}), 2*(large+wire) - perSend},
		{"an eager message does not", nil, 1, rounds(3, []transfer{{2, 1, mega}}, []transfer{{0, 1, 0}}), large + wire},
		{"a NIC each", []string{"node.nics=2"}, 2, rounds(4, across), large + wire},
		{"a shared NIC", []string{"node.nics=1"}, 2, rounds(4, across), large + 2*wire},
		{"staging", []string{"staging.bandwidth=5GB/s", "staging.latency=10us"}, 1, rounds(2, []transfer{{0, 1, mega}}), large + 20e-6 + 2*wire},
		{"a GPU has a link to each peer", nil, 4, rounds(4, []transfer{{0, 1, mega}, {0, 2, mega}}), 1e-6 + mega/localRate},
		{"a core copies in turn", []string{"node.memory=host"}, 4, rounds(4, []transfer{{0, 1, mega}, {0, 2, mega}}), 1e-6 + 2*mega/localRate},
		{"a node's total", []string{"on_node.total_bandwidth=50GB/s"}, 4, rounds(4, across), 1e-6 + 2*mega/50e9},
		{"a fat tree's taper", append(tree, "node.nics=1", "switch.taper=4", "switch.latency=3us"), 1, rounds(4, across), large + 3e-6 + 4*wire},
		{"within a leaf", append(tree, "switch.taper=100"), 1, rounds(4, []transfer{{0, 1, mega}}), large + wire},
		{"minimal routes", append(fly, "node.nics=1", "switch.routing=minimal"), 1, rounds(4, across), large + 4*wire},
		{"adaptive routes", append(fly, "node.nics=1"), 1, rounds(4, across), large + 1.75*wire},
		{"barrier", nil, 1, plan.Barrier(1000), 10 * (perSend + wireDelay)},
	} {
		t.Run(c.name, func(t *testing.T) {
			job := Job{Plan: c.plan, Nodes: plan.EqualNodes(c.plan.Ranks/c.perNode, c.perNode), Device: true}
			near(t, "the time", must(plain(t, c.settings...).Run(job))(t).Slowest, c.want, 1e-9)
		})
	}
}

func TestRingAllreduceTakesTwiceItsSteps(t *testing.T) {
	const n = 8
	nodes := plan.EqualNodes(n, 1)
	p := must(plan.Collective{Op: plan.OpAllreduce, Algorithm: "ring", Nodes: nodes, Bytes: n * mega}.Plan())(t)
	got := must(plain(t, "compute.memory_bandwidth=1000PB/s").Run(Job{Plan: p, Nodes: nodes}))(t)
	near(t, "the time", got.Slowest, 2*(n-1)*(perSend+handshake+wireDelay+mega/nicRate), 1e-6)
}

func TestWorkFollowsTheRooflineAndOverlaps(t *testing.T) {
	const message = perSend + handshake + wireDelay + mega/nicRate
	for _, c := range []struct {
		during plan.Step
		want   float64
	}{
		{plan.Step{Kind: plan.Interior, Flops: 1e3, Bytes: 1e3}, message},
		{plan.Step{Kind: plan.Interior, Flops: 1e9, Bytes: 1e3}, perSend + 1e-3},
		{plan.Step{Kind: plan.Interior, Flops: 1e3, Bytes: 1e9}, perSend + 1e-2},
	} {
		p := rounds(2, []transfer{{0, 1, mega}, {1, 0, mega}})
		exchange := p.Round
		p.Round = func(rank, i int) plan.Round {
			r := exchange(rank, i)
			r.Before, r.During = []plan.Step{{Kind: plan.Copy, Dst: plan.Span{Size: mega}}}, []plan.Step{c.during}
			r.After = []plan.Step{{Kind: plan.Reduce, Dst: plan.Span{Size: mega}}}
			return r
		}
		got := must(plain(t).Run(Job{Plan: p, Nodes: plan.EqualNodes(2, 1)}))(t)
		near(t, "the time", got.Slowest, c.want+(2+3)*mega/100e9, 1e-9)
	}
}

func TestPairsHaveTheirOwnPaths(t *testing.T) {
	text := strings.Replace(plainMachine, "rendezvous: 0 s}", "rendezvous: 0 s, pairs: [{ranks: 2-0, bandwidth: 25 GB/s}]}", 1)
	m := must(Parse("pairs", []byte(text)))(t)
	time := func(m *Machine, to int) float64 {
		return must(m.Run(Job{Plan: rounds(8, []transfer{{4, to, mega}}), Nodes: plan.EqualNodes(2, 4)}))(t).Slowest - 1e-6
	}
	near(t, "the usual pair", time(m, 5), mega/localRate, 1e-9)
	near(t, "the slow pair", time(m, 6), mega/25e9, 1e-9)
	near(t, "the slow pair of a faster node", time(must(m.With("on_node.bandwidth=200GB/s"))(t), 6), mega/50e9, 1e-9)
}

// The slowest of n exponential delays is on average H(n) times their mean.
func TestNoiseCostsTheSlowestRank(t *testing.T) {
	const n, harmonic, samples = 1000, 7.4855, 100
	m := plain(t, "noise.delay=1us")
	job := Job{Plan: rounds(n, nil), Nodes: plan.EqualNodes(n, 1)}
	var slowest, mean float64
	for job.Sample = range samples {
		times := must(m.Run(job))(t)
		slowest, mean = slowest+times.Slowest/samples, mean+times.Mean/samples
	}
	near(t, "the mean delay", mean, 1e-6, 0.02)
	near(t, "the slowest", slowest, harmonic*1e-6, 0.06)
	if first := must(m.Run(job))(t); first != must(m.Run(job))(t) || first == must(plain(t, "noise.delay=1us", "noise.seed=2").Run(job))(t) {
		t.Error("the delays must follow from the seed, and change with it")
	}
}

func TestOperatorOverlapsUntilTheNetworkLimitsIt(t *testing.T) {
	p := lattice.Problem{Grid: lattice.Extent{32, 32, 32, 64}, Action: lattice.DomainWall, Ls: 12, Precision: lattice.Single, EvenOdd: true}
	place := lattice.Placement{Layout: lattice.Extent{1, 1, 1, 2}, Block: lattice.Extent{1, 1, 1, 1}}
	const faces, sites = 2 * 9_437_184, 32 * 32 * 32 * 32 / 2 * 12 * 1320 / 1e12
	const halo = perSend + handshake + wireDelay + faces/nicRate
	m := plain(t, "operator.dwf=1Tflop/s", "operator.overhead=100us", "operator.face_overhead=10us", "operator.face_bandwidth=100GB/s")
	a := must(m.Operator(p, place))(t)
	near(t, "the halo", a.Halo, halo, 1e-9)
	near(t, "the hidden time", a.Seconds(), 120e-6+faces/100e9+sites, 1e-9)

	fast := must(m.With("operator.dwf=100Tflop/s"))(t)
	near(t, "the limited time", must(fast.Operator(p, place))(t).Seconds(), 2*halo, 1e-9)
	ideal := must(fast.With("operator.wire_factor=1"))(t)
	near(t, "the exposed time", must(ideal.Operator(p, place))(t).Seconds(), 120e-6+faces/100e9+halo, 1e-9)
}

func TestBadJobsAreRefused(t *testing.T) {
	lost := plan.Plan{Name: "lost", Ranks: 2, Rounds: 1, Round: func(rank, _ int) plan.Round {
		return plan.Round{Recvs: []plan.Message{{Peer: 1 - rank}}}
	}}
	many := plan.EqualNodes(MaxRanks, 1)
	ring := must(plan.Collective{Op: plan.OpAllreduce, Algorithm: "ring", Nodes: many, Bytes: 1 << 30}.Plan())(t)
	for want, job := range map[string]Job{
		"do not match":      {Plan: lost, Nodes: plan.EqualNodes(2, 1)},
		"nodes hold 3":      {Plan: lost, Nodes: plan.EqualNodes(3, 1)},
		"from 1 to 1048576": {Plan: plan.Barrier(MaxRanks + 1), Nodes: plan.EqualNodes(MaxRanks+1, 1)},
		"too many messages": {Plan: ring, Nodes: many},
	} {
		if _, err := plain(t).Run(job); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
