package lattice

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func drawPlacement(t *rapid.T) Placement {
	var p Placement
	for d := range Dims {
		p.Block[d] = rapid.IntRange(1, 3).Draw(t, "block")
		p.Layout[d] = p.Block[d] * rapid.IntRange(1, 3).Draw(t, "nodes")
	}
	return p
}

func TestShiftMovesOneStepOnTheTorus(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawPlacement(t)
		rank := rapid.IntRange(0, p.Ranks()-1).Draw(t, "rank")
		if got := p.Rank(p.Coord(rank)); got != rank {
			t.Fatalf("rank %d comes back as %d", rank, got)
		}
		for dir := range Direction(Directions) {
			d, want := dir.Dim(), p.Coord(rank)
			want[d] = (want[d] + dir.Step() + p.Layout[d]) % p.Layout[d]
			to, from := p.Shift(rank, dir)
			if back, _ := p.Shift(rank, dir.Opposite()); p.Coord(to) != want || to != p.Rank(want) || from != back {
				t.Fatalf("%v from %v: to %d at %v, from %d; want %v and %d", dir, p.Coord(rank), to, p.Coord(to), from, want, back)
			}
		}
	})
}

func TestGridsNumbering(t *testing.T) {
	p, err := Place(Extent{2, 2, 2, 4}, Extent{}, slices.Repeat([]int{4}, 8))
	if err != nil || p.Block != (Extent{2, 2, 1, 1}) {
		t.Fatalf("block %v, %v", p.Block, err)
	}
	for rank, want := range []int{0, 8, 16, 24, 1, 9, 17, 25} {
		if got := p.CartesianRank(rank); got != want {
			t.Errorf("rank %d is Cartesian rank %d, want %d", rank, got, want)
		}
	}
	if to, _ := p.Shift(0, 3); p.Coord(to) != (Coord{0, 0, 0, 3}) {
		t.Errorf("direction 3 goes to %v, want the neighbour below in t", p.Coord(to))
	}
}

func TestDefaultsFitAnyRankCount(t *testing.T) {
	for ranks := 1; ranks <= 400; ranks++ {
		layout := DefaultLayout(ranks)
		if err := CheckLayout(layout, ranks); err != nil {
			t.Fatal(err)
		}
		for _, perNode := range divisors(ranks) {
			if block := DefaultBlock(layout, perNode); !slices.Contains(Blocks(layout, perNode), block) {
				t.Fatalf("layout %v, %d a node: block %v", layout, perNode, block)
			}
		}
	}
	for ranks, want := range map[int]string{1: "1.1.1.1", 2: "1.1.1.2", 6: "1.1.2.3", 7: "1.1.1.7", 32: "2.2.2.4", 1 << 20: "32.32.32.32"} {
		if got := DefaultLayout(ranks).String(); got != want {
			t.Errorf("%d ranks: %s, want %s", ranks, got, want)
		}
	}
}

func TestOnlyFacesThatLeaveANodeAreOffNode(t *testing.T) {
	p := Placement{Extent{2, 2, 2, 2}, Extent{2, 2, 2, 1}}
	faces, dirs := EqualFaces(p.Layout, 1e6), SplitDirections(p.Layout)
	if sent, off := faces.Sent(dirs), p.OffNodeBytes(faces, dirs, []int{8, 8}); sent != 8e6 || 8*off != 16e6 {
		t.Errorf("a rank sends %d and a node %g, want 8 MB and 16 MB", sent, 8*off)
	}

	// In a ring of five on nodes of three and two, four of ten faces cross.
	p, err := Place(Extent{}, Extent{}, []int{3, 2})
	if err != nil {
		t.Fatal(err)
	}
	if off := p.OffNodeBytes(EqualFaces(p.Layout, 100), SplitDirections(p.Layout), []int{3, 2}); off != 80 {
		t.Errorf("unequal nodes: %g bytes, want 80", off)
	}
}

func TestOffNodeFormulaAgreesWithCounting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawPlacement(t)
		perNode := slices.Repeat([]int{p.Block.Volume()}, p.Ranks()/p.Block.Volume())
		dir := Direction(rapid.IntRange(0, Directions-1).Draw(t, "direction"))
		got := p.OffNodeBytes(EqualFaces(p.Layout, int64(p.Ranks())), []Direction{dir}, nil)
		if want := p.leaving(dir, perNode); got != float64(want) {
			t.Fatalf("%g faces leave, want %d", got, want)
		}
	})
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "\n") {
			t.Errorf("error %v, want one line with %q", err, part)
		}
	}
}

func TestPlaceNamesTheValuesAndTheRemedy(t *testing.T) {
	for _, c := range []struct {
		layout, block Extent
		perNode       []int
		want          []string
	}{
		{Extent{1, 1, 1, 2}, Extent{}, []int{4}, []string{"needs 2", "has 4", "1.1.2.2"}},
		{Extent{1, 1, 2, 2}, Extent{1, 1, 2, 2}, []int{2, 2}, []string{"holds 4", "has 2", "1.1.2.1"}},
		{Extent{1, 1, 2, 2}, Extent{2, 1, 1, 1}, []int{2, 2}, []string{"does not divide", "in x", "1.1.2.1"}},
		{Extent{1, 1, 2, 2}, Extent{1, 1, 1, 2}, []int{3, 1}, []string{"from 1 to 3"}},
		{Extent{1, 1, -2, -2}, Extent{}, []int{4}, []string{"at least 1"}},
		{Extent{}, Extent{0, 1, 1, 1}, []int{4}, []string{"at least 1"}},
		{Extent{}, Extent{}, nil, []string{"at least one"}},
	} {
		_, err := Place(c.layout, c.block, c.perNode)
		wantError(t, err, c.want...)
	}
}
