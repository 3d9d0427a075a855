package plan

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/halometer/halometer/lattice"
)

// pairOfRanks is the Wilson halo of grid 8.8.8.16 on layout 1.1.1.2.
func pairOfRanks(mode Mode) Halo {
	layout := lattice.Extent{1, 1, 1, 2}
	return Halo{Mode: mode, Placement: lattice.Placement{Layout: layout, Block: layout}, Faces: lattice.EqualFaces(layout, 49152)}
}

func TestEveryModeOnAnyPlacement(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := Halo{Mode: rapid.SampledFrom(Modes()).Draw(t, "mode"), Direction: lattice.Direction(rapid.IntRange(0, 7).Draw(t, "direction"))}
		problem := lattice.Problem{Action: lattice.Wilson, Precision: lattice.Single}
		for d := range lattice.Dims {
			n := rapid.IntRange(1, 4).Draw(t, "layout")
			h.Placement.Layout[d], problem.Grid[d] = n, 4*n
			h.Faces[d] = rapid.Int64Range(0, 1<<33).Draw(t, "face")
		}
		blocks := lattice.Blocks(h.Placement.Layout, rapid.IntRange(1, 8).Draw(t, "ranks per node"))
		h.Placement.Block = rapid.SampledFrom(append(blocks, h.Placement.Layout)).Draw(t, "block")
		for _, p := range []Plan{h.Plan(), h.Packed(), h.Overlapped(problem)} {
			if err := Check(p, h); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestBothFacesGoToTheOnlyNeighbour(t *testing.T) {
	got := pairOfRanks(Concurrent).Plan().Round(0, 0).Sends
	want := []Message{{1, 3, Span{Input, 0, 49152}}, {1, 7, Span{Input, 49152, 49152}}}
	if !slices.Equal(got, want) {
		t.Errorf("rank 0 sends %v, want %v", got, want)
	}
}

func TestRoundsOfEachMode(t *testing.T) {
	const barrier = 3
	layout := lattice.Extent{1, 2, 1, 3}
	for mode, want := range map[Mode]int{Concurrent: 1 + barrier, Stencil: 1 + barrier, Paired: 2 + barrier, Sequential: 4 + barrier, Shift: 1} {
		h := Halo{Mode: mode, Placement: lattice.Placement{Layout: layout, Block: layout}, Direction: 5}
		if p := h.Plan(); p.Rounds != want || p.Window != (mode == Stencil) {
			t.Errorf("%s: %d rounds, window %v; want %d rounds", mode, p.Rounds, p.Window, want)
		}
		h.Placement = lattice.Placement{Layout: lattice.DefaultLayout(1), Block: lattice.DefaultLayout(1)}
		if p := h.Plan(); p.Rounds != 0 {
			t.Errorf("%s: one rank has %d rounds", mode, p.Rounds)
		}
	}
}

func TestShiftNeedsOnlyItsOwnFace(t *testing.T) {
	const size = 2<<30 + 96
	h := pairOfRanks(Shift)
	h.Direction, h.Faces[3] = 7, size
	if got := h.Plan().Sizes; got != [Buffers]int64{size, size, 0} {
		t.Errorf("buffers of %v bytes for one face of %d", got, size)
	}
}

func TestOverlappedCountsEverySiteOnce(t *testing.T) {
	problem := lattice.Problem{Grid: lattice.Extent{8, 8, 8, 16}, Action: lattice.Wilson, Precision: lattice.Double}
	p := pairOfRanks(Concurrent).Overlapped(problem)
	interior, boundary := p.Round(0, 0).During[0], p.Round(0, p.Rounds-1).After[0]
	if interior.Flops != 6*512*1320 || boundary.Flops != 2*512*1320 || boundary.Bytes != 2*512*2880 {
		t.Errorf("interior %+v, boundary %+v", interior, boundary)
	}
}

func BenchmarkHaloRoundOfAMillionRanks(b *testing.B) {
	layout := lattice.DefaultLayout(1 << 20)
	p := Halo{Mode: Concurrent, Placement: lattice.Placement{Layout: layout, Block: lattice.DefaultBlock(layout, 4)}}.Plan()
	for rank := 0; b.Loop(); rank = (rank + 1) % p.Ranks {
		p.Round(rank, 0)
	}
}
