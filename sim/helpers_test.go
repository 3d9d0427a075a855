package sim

import (
	"flag"
	"math"
	"os"
	"testing"

	"github.com/halometer/halometer/comm/plan"
	"github.com/halometer/halometer/lattice"
	"github.com/halometer/halometer/report"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// The round figures of the plain machine.
const (
	nicRate   = 10e9
	localRate = 100e9
	wireDelay = 2e-6
	perSend   = 1e-6
	handshake = 5e-6
	mega      = 1_000_000
)

const plainMachine = `
node: {ranks: 4, nics: 4, memory: cuda}
on_node: {bandwidth: 100 GB/s, duplex: 100%, latency: 1 us, overhead: 0 s, rendezvous: 0 s}
network: {bandwidth: 10 GB/s, duplex: 100%, latency: 2 us, overhead: 1 us, eager_limit: 10 kB, rendezvous: 5 us}
compute: {flops: 1 Tflop/s, memory_bandwidth: 100 GB/s, overhead: 0 s}
switch: {latency: 0 s}
`

// failer is what testing.T and rapid.T have in common.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must[T any](value T, err error) func(failer) T {
	return func(t failer) T {
		t.Helper()
		if err != nil {
			t.Fatalf("%v", err)
		}
		return value
	}
}

func plain(t failer, settings ...string) *Machine {
	t.Helper()
	return must(must(Parse("plain", []byte(plainMachine)))(t).With(settings...))(t)
}

func near(t failer, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance*math.Abs(want)) {
		t.Fatalf("%s is %.12g, want %.12g", what, got, want)
	}
}

// transfer is one message of a hand-made plan.
type transfer struct {
	from, to int
	bytes    int64
}

// rounds makes a plan with a round for each list of transfers.
func rounds(ranks int, all ...[]transfer) plan.Plan {
	return plan.Plan{Name: "test", Ranks: ranks, Rounds: len(all), Round: func(rank, i int) (r plan.Round) {
		for tag, x := range all[i] {
			if x.from == rank {
				r.Sends = append(r.Sends, plan.Message{Peer: x.to, Tag: tag, Span: plan.Span{Size: x.bytes}})
			}
			if x.to == rank {
				r.Recvs = append(r.Recvs, plan.Message{Peer: x.from, Tag: tag, Span: plan.Span{Size: x.bytes}})
			}
		}
		return r
	}}
}

func haloRow(mode plan.Mode, layout, block lattice.Extent, bytes int64) report.Row {
	return report.Row{
		Bench: report.Halo, Case: string(mode), Status: report.OK, Memory: "cuda", Bytes: bytes,
		Ranks: layout.Volume(), Nodes: layout.Volume() / block.Volume(), Layout: layout.String(), Block: block.String(),
	}
}
