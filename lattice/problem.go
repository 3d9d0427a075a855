package lattice

import (
	"cmp"
	"fmt"
	"slices"
)

// Problem is a Dirac operator on a global grid.
type Problem struct {
	Grid      Extent    `json:"grid"`
	Action    Action    `json:"action"`
	Precision Precision `json:"precision"`
	Ls        int       `json:"Ls,omitempty"`       // the fifth dimension, which only DomainWall has
	EvenOdd   bool      `json:"even_odd,omitempty"` // the operator acts on the sites of one parity
}

// Check makes sure that the problem can be laid out at all. The other methods
// that return no error assume that it can.
func (p Problem) Check() error {
	if err := p.Grid.check("grid"); err != nil {
		return err
	}
	if p.Action.Depth() == 0 {
		return fmt.Errorf("unknown action %q: choose %s", p.Action, actionNames)
	}
	if p.Precision.RealBytes() == 0 {
		return fmt.Errorf("unknown precision %q: choose %s", p.Precision, precisionNames)
	}
	if p.Slices() < 1 {
		return fmt.Errorf("action %s has Ls %d: give an Ls of at least 1", p.Action, p.Ls)
	}
	if d := slices.IndexFunc(p.Grid[:], func(n int) bool { return n%2 != 0 }); d >= 0 {
		return fmt.Errorf("grid %v has %d sites in %c: every extent must be even", p.Grid, p.Grid[d], dimNames[d])
	}
	if _, ok := faceProduct(p.Grid.Volume(), p.Slices(), p.sliceBytes()); !ok {
		return fmt.Errorf("grid %v with Ls %d has fields of more than 2^56 bytes: choose a smaller one", p.Grid, p.Slices())
	}
	return nil
}

// Slices returns the extent of the fifth dimension: Ls for domain wall, else 1.
func (p Problem) Slices() int {
	if p.Action == DomainWall {
		return p.Ls
	}
	return 1
}

// FaceSiteBytes returns what one site of a face sends: all its layers and slices.
func (p Problem) FaceSiteBytes() int { return p.Slices() * p.sliceBytes() }

func (p Problem) sliceBytes() int {
	c := p.Action.cost()
	return c.depth * p.Precision.siteBytes(c.faceReals)
}

// Local returns each rank's part of the grid. A layout is legal if it divides
// the grid into even extents, at least as deep as a face where they are split.
func (p Problem) Local(layout Extent) (Extent, error) {
	if err := cmp.Or(p.Check(), layout.check("layout")); err != nil {
		return Extent{}, err
	}
	fault := p.misfit(layout)
	if fault == "" {
		return p.Grid.Over(layout), nil
	}
	remedy := "change the grid or the number of ranks"
	if other, err := p.DefaultLayout(layout.Volume()); err == nil {
		remedy = "use a layout such as " + other.String()
	}
	return Extent{}, fmt.Errorf("layout %v does not fit grid %v: %s; %s", layout, p.Grid, fault, remedy)
}

// misfit says why a layout is not legal, or nothing if it is.
func (p Problem) misfit(layout Extent) string {
	if d, found := p.Grid.indivisible(layout); found {
		return fmt.Sprintf("%d does not divide %d in %c", layout[d], p.Grid[d], dimNames[d])
	}
	for d, n := range p.Grid.Over(layout) {
		if n%2 != 0 {
			return fmt.Sprintf("the local extent in %c is %d, which is odd", dimNames[d], n)
		}
		if layout[d] > 1 && n < p.Action.Depth() {
			return fmt.Sprintf("the local extent in %c is %d, but %s faces are %d deep", dimNames[d], n, p.Action, p.Action.Depth())
		}
	}
	return ""
}

// Faces returns the size of a rank's faces: zero where the layout is not split.
func (p Problem) Faces(layout Extent) (Faces, error) {
	if _, err := p.Local(layout); err != nil {
		return Faces{}, err
	}
	return p.faces(layout), nil
}

func (p Problem) faces(layout Extent) Faces {
	var f Faces
	for d, n := range p.Grid.Over(layout) {
		if layout[d] > 1 {
			f[d] = int64(p.Sites(layout) / n * p.FaceSiteBytes())
		}
	}
	return f
}

// Sites returns the 4D sites at which one rank of a legal layout applies the
// operator: its local volume, or half of that with EvenOdd.
func (p Problem) Sites(layout Extent) int {
	sites := p.Grid.Over(layout).Volume()
	if p.EvenOdd {
		return sites / 2
	}
	return sites
}

// InteriorSites returns how many of Sites need no face.
func (p Problem) InteriorSites(layout Extent) int {
	sites := p.Sites(layout)
	for d, n := range p.Grid.Over(layout) {
		if layout[d] > 1 {
			sites = sites * max(n-2*p.Action.Depth(), 0) / n
		}
	}
	return sites
}

// SiteFlops returns the operator's arithmetic at a 4D site, over all slices.
func (p Problem) SiteFlops() float64 { return float64(p.Slices()) * float64(p.Action.FlopsPerSite()) }

// SiteTraffic returns the bytes that the operator reads and writes for a 4D
// site, over all slices, if no cache saves any. It leaves out Half's norms.
func (p Problem) SiteTraffic() float64 {
	c := p.Action.cost()
	return (float64(p.Slices())*float64(c.fieldReals) + float64(c.sharedReals)) * float64(p.Precision.RealBytes())
}

// Layouts lists every legal layout of the ranks, in lexicographic order.
func (p Problem) Layouts(ranks int) []Extent {
	halves := p.Grid.Over(Extent{2, 2, 2, 2})
	if ranks < 1 || halves.Volume()%ranks != 0 {
		return nil
	}
	return slices.DeleteFunc(tilings(halves, ranks), func(layout Extent) bool { return p.misfit(layout) != "" })
}

// DefaultLayout returns the legal layout that sends the fewest bytes. Among
// equals it takes the smallest faces, and then splits the later dimensions.
func (p Problem) DefaultLayout(ranks int) (Extent, error) {
	if err := p.Check(); err != nil {
		return Extent{}, err
	}
	layouts := p.Layouts(ranks)
	if len(layouts) == 0 {
		return Extent{}, fmt.Errorf("no layout of %d ranks cuts grid %v into even parts deep enough for %s: change the grid, or use %s ranks",
			ranks, p.Grid, p.Action, p.nearestRanks(ranks))
	}
	return slices.MinFunc(layouts, func(a, b Extent) int {
		fa, fb := p.faces(a), p.faces(b)
		return cmp.Or(cmp.Compare(fa.Sent(SplitDirections(a)), fb.Sent(SplitDirections(b))), cmp.Compare(fa.Largest(), fb.Largest()))
	}), nil
}

// nearestRanks names the closest rank counts below and above that have a layout.
func (p Problem) nearestRanks(ranks int) string {
	counts := divisors(p.Grid.Volume() >> Dims)
	fits := func(n int) bool { return len(p.Layouts(n)) > 0 }
	at, _ := slices.BinarySearch(counts, ranks)
	below := 1
	for _, n := range slices.Backward(counts[:at]) {
		if fits(n) {
			below = n
			break
		}
	}
	if i := slices.IndexFunc(counts[at:], fits); i >= 0 && counts[at+i] != below {
		return fmt.Sprintf("%d or %d", below, counts[at+i])
	}
	return fmt.Sprint(below)
}
