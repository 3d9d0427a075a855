package lattice

import (
	"math"
	"slices"
	"testing"
)

func TestCostOfEachAction(t *testing.T) {
	for _, c := range []struct {
		action         Action
		halo           [3]int64 // a face site in double, single and half
		flops, traffic float64
	}{
		{Wilson, [3]int64{96, 48, 28}, 1320, 1440},
		{Clover, [3]int64{96, 48, 28}, 1824, 1728},
		{DomainWall, [3]int64{12 * 96, 12 * 48, 12 * 28}, 12 * 1320, 12*864 + 576},
		{Staggered, [3]int64{48, 24, 16}, 570, 792},
		{HISQ, [3]int64{144, 72, 48}, 1146, 1560},
	} {
		p := Problem{Grid: Extent{8, 8, 8, 16}, Action: c.action, Ls: 12}
		for i, precision := range []Precision{Double, Single, Half} {
			p.Precision = precision
			if f, err := p.Faces(Extent{1, 1, 1, 2}); err != nil || f != (Faces{3: 512 * c.halo[i]}) {
				t.Errorf("%s, %s: faces %v, %v", c.action, precision, f, err)
			}
		}
		if p.Precision = Single; p.SiteFlops() != c.flops || p.SiteTraffic() != c.traffic {
			t.Errorf("%s: %g flops, %g bytes", c.action, p.SiteFlops(), p.SiteTraffic())
		}
	}
}

func TestLargeFacesDoNotWrap(t *testing.T) {
	p := Problem{Grid: Extent{144, 144, 144, 288}, Action: DomainWall, Ls: 12, Precision: Double}
	if f, err := p.Faces(Extent{1, 1, 1, 2}); err != nil || f.Largest() != 3_439_853_568 {
		t.Errorf("faces %v, %v", f, err)
	}
	p.Ls = math.MaxInt
	wantError(t, p.Check(), "2^56")

	if bytes, err := CubeFace(8, 8); err != nil || bytes != 393_216 {
		t.Errorf("L = Ls = 8: %d, %v", bytes, err)
	}
	_, err := CubeFace(1<<21, 2)
	wantError(t, err, "L 2097152", "lower")
	_, err = CubeFace(0, 1)
	wantError(t, err, "at least 1")
}

func TestEveryLayoutOf96I(t *testing.T) {
	p := Problem{Grid: Extent{96, 96, 96, 192}, Action: DomainWall, Ls: 12, Precision: Single, EvenOdd: true}
	byBytes := map[float64][]string{}
	var all []float64
	for _, layout := range p.Layouts(256) {
		least := math.Inf(1)
		for _, block := range Blocks(layout, 4) {
			least = min(least, Placement{layout, block}.OffNodeBytes(p.faces(layout), SplitDirections(layout), nil))
		}
		all, byBytes[least] = append(all, least), append(byBytes[least], layout.String())
	}
	if len(all) != 95 || slices.Min(all) != 39_813_120 || slices.Max(all) != 63_700_992 || len(byBytes[39_813_120]) != 56 {
		t.Errorf("%d layouts from %g to %g bytes, %d tied", len(all), slices.Min(all), slices.Max(all), len(byBytes[39_813_120]))
	}
	if worst := byBytes[63_700_992]; !slices.Equal(worst, []string{"1.16.16.1", "16.1.16.1", "16.16.1.1"}) {
		t.Errorf("worst layouts %v", worst)
	}
}

func TestInteriorSites(t *testing.T) {
	p := Problem{Grid: Extent{8, 8, 16, 24}, Action: Wilson, Precision: Double, EvenOdd: true}
	if got := p.InteriorSites(Extent{1, 1, 2, 2}); got != 8*8*6*10/2 {
		t.Errorf("wilson: %d", got)
	}
	if p.Action = HISQ; p.InteriorSites(Extent{1, 1, 2, 2}) != 8*8*2*6/2 || p.InteriorSites(Extent{2, 1, 1, 1}) != 0 {
		t.Errorf("hisq: %d and %d", p.InteriorSites(Extent{1, 1, 2, 2}), p.InteriorSites(Extent{2, 1, 1, 1}))
	}
}

func TestIllegalProblemsNameTheRemedy(t *testing.T) {
	grid := Extent{8, 8, 8, 16}
	for _, c := range []struct {
		problem Problem
		layout  Extent
		want    []string
	}{
		{Problem{Grid: grid, Action: Wilson, Precision: Half}, Extent{1, 1, 1, 3}, []string{"3 does not divide 16 in t", "number of ranks"}},
		{Problem{Grid: grid, Action: Wilson, Precision: Half}, Extent{8, 1, 1, 1}, []string{"x is 1, which is odd", "such as 1.1.2.4"}},
		{Problem{Grid: grid, Action: HISQ, Precision: Half}, Extent{4, 1, 1, 1}, []string{"3 deep", "such as"}},
		{Problem{Grid: Extent{8, 7, 8, 8}, Action: Wilson, Precision: Half}, unit, []string{"7 sites in y"}},
		{Problem{Grid: grid, Action: DomainWall, Precision: Half}, unit, []string{"Ls 0"}},
		{Problem{Grid: grid, Action: "twisted", Precision: Half}, unit, []string{"twisted", "hisq"}},
		{Problem{Grid: grid, Action: Wilson, Precision: "quad"}, unit, []string{"quad", "single"}},
	} {
		_, err := c.problem.Faces(c.layout)
		wantError(t, err, c.want...)
	}
	for ranks, want := range map[int]string{7: "use 4 or 8 ranks", 1024: "use 512 ranks"} {
		_, err := Problem{Grid: grid, Action: Wilson, Precision: Double}.DefaultLayout(ranks)
		wantError(t, err, want)
	}
}
