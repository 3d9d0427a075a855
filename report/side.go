package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unique"
)

// Side is one of the two files of a comparison, with its rows in a compact form.
type Side struct {
	*File
	points []point
}

// ReadSide reads a file to be compared, in a quarter of the memory that
// ReadFile would take. It leaves File.Rows empty.
func ReadSide(path string, opts ReadOptions) (*Side, error) {
	s := &Side{}
	opts.Visit = s.add
	var err error
	if s.File, err = ReadFile(path, opts); err != nil {
		return nil, err
	}
	return s, nil
}

// SideOf prepares the rows of a file to be compared.
func SideOf(f *File) *Side {
	s := &Side{File: f}
	for i := range f.Rows {
		s.add(&f.Rows[i])
	}
	return s
}

// point is a row, as much as a comparison needs.
type point struct {
	key    pointKey
	setup  unique.Handle[setup]
	route  unique.Handle[route]
	state  unique.Handle[state]
	bytes  int64
	moved  float64 // bytes counted in time
	time   float64 // of one iteration, or one message of a window
	rate   float64 // bytes a second, or Gflop/s
	lo, hi float64 // the ends of the time's interval, over the time
}

// pointKey is what two rows must share to be compared.
type pointKey struct {
	family unique.Handle[family]
	cell   [2]unique.Handle[string] // in a matrix
	bytes  int64                    // 0 in a matrix, whose sizes may differ
}

// family is what is measured, whatever it is measured on.
type family struct {
	bench     Bench // nccl counts as coll
	name      string
	direction string
	variant   string
}

// setup is what a row was measured on. Rows that differ in it can be compared.
type setup struct {
	bench                         Bench
	source                        Source
	tool                          Tool
	fabric, memory, layout, block string
	dtype, reduce, hosts          string
	grid, action, precision       string
	ranks, nodes, window, pairs   int
	inPlace                       bool
}

// route is what may change from size to size within one sweep.
type route struct{ algorithm, path string }

type state struct {
	status Status
	reason string
}

func (p *point) good() bool { return p.state.Value().status.Good() && (p.time > 0 || p.rate > 0) }

func (s *Side) add(r *Row) {
	if r.Bench == GPURead && r.Case == "control" && r.Status != Failed { // it reads nothing, by design
		return
	}
	p := point{
		key:   keyOf(r),
		setup: unique.Make(setupOf(r)),
		route: unique.Make(route{r.Algorithm, r.Path}),
		state: unique.Make(state{r.Status, flag(!r.Status.Good(), r.Reason)}),
		bytes: r.Bytes, moved: r.countedBytes(), time: r.Median, rate: r.BytesPerS, lo: 1, hi: 1,
	}
	if r.Bench == P2P || r.Bench == Check {
		p.moved, p.time = p.moved/r.messages(), p.time/r.messages()
	}
	if p.time > 0 && p.moved > 0 && r.Bench != GPUCopy {
		p.rate = p.moved / p.time
	}
	if r.Bench == Size {
		p.rate, p.route = r.GflopsPerNode, unique.Make(route{algorithm: joinSet(" ", r.Layout, labelled("block", r.Block))})
	}
	if r.Low > 0 && r.Low <= r.Median && r.Median <= r.High {
		p.lo, p.hi = r.Low/r.Median, r.High/r.Median
	}
	s.points = append(s.points, p)
}

func familyOf(r *Row) family {
	f := family{bench: r.Bench, name: r.Case, direction: directionName(r.Direction), variant: variantOf(r)}
	if r.Bench == NCCL && r.Case != "halo" {
		f.bench = Coll
	}
	return f
}

func keyOf(r *Row) pointKey {
	k := pointKey{family: unique.Make(familyOf(r)), bytes: r.Bytes}
	row, column := cellOf(r)
	if row != "" || column != "" {
		k.cell = [2]unique.Handle[string]{unique.Make(row), unique.Make(column)}
	}
	if r.Bench == Check || r.Bench == GPUCopy || r.Bench == Size {
		k.bytes = 0
	}
	return k
}

// keySweptCopies makes the size part of the key in each GPU case that either
// side ran at several sizes. Other cases match whatever their sizes are.
func keySweptCopies(a, b []point) (keyedA, keyedB []point) {
	const unstated = 512 << 20 // nvbandwidth's default, which it does not print
	isCell := func(p *point) bool { return p.key.family.Value().bench == GPUCopy && p.key.cellName() != "" }
	sides, swept := [2][]point{a, b}, map[unique.Handle[family]]bool{}
	for _, points := range sides {
		sizes := map[sweep]int64{}
		for i := range points {
			if p := &points[i]; isCell(p) {
				if size, ok := sizes[p.sweep()]; ok && size != p.bytes {
					swept[p.key.family] = true
				}
				sizes[p.sweep()] = p.bytes
			}
		}
	}
	if len(swept) == 0 {
		return a, b
	}
	for side := range sides {
		sides[side] = slices.Clone(sides[side]) // a Side may be compared again
		for i := range sides[side] {
			if p := &sides[side][i]; swept[p.key.family] && isCell(p) {
				p.key.bytes = cmp.Or(p.bytes, unstated)
			}
		}
	}
	return sides[0], sides[1]
}

// cellOf places a row that belongs to a matrix and not to a sweep of sizes.
func cellOf(r *Row) (row, column string) {
	switch {
	case r.Bench == Check:
		return r.pair()
	case r.Bench == Size:
		return plural(r.Nodes, "node"), r.Grid
	case r.Bench == GPUCopy && r.GPU != nil && r.GPU.Row != nil && r.GPU.Column != nil:
		return fmt.Sprint(*r.GPU.Row), fmt.Sprint(*r.GPU.Column)
	}
	return "", ""
}

// variantOf names what, beside its case, makes a row a different measurement.
func variantOf(r *Row) string {
	switch {
	case r.Work != nil:
		return "with " + r.Work.Kind
	case r.Bench == GPUIPC && r.GPU != nil && r.GPU.Row != nil && r.GPU.Column != nil:
		return fmt.Sprintf("rank %d to %d", *r.GPU.Row, *r.GPU.Column)
	case r.Bench == Size:
		return joinSet(" ", r.Precision, flag(r.EvenOdd, "even-odd"), labelled("Ls", count(r.Ls)))
	}
	return ""
}

func setupOf(r *Row) setup {
	s := setup{
		bench: r.Bench, source: r.Source, tool: r.Tool, fabric: r.Fabric, memory: r.Memory,
		layout: r.Layout, block: r.Block, dtype: r.Type, reduce: r.Reduce, inPlace: r.InPlace,
		grid: r.Grid, action: r.Action, precision: r.Precision,
		ranks: r.Ranks, nodes: r.Nodes, window: r.Window, pairs: r.Pairs,
	}
	if r.Nodes == 1 { // the block is the layout
		s.block = ""
	}
	switch r.Bench {
	case Size: // the rest changes with the node count, and is in the cell or the route
		return setup{bench: r.Bench, source: r.Source, tool: r.Tool}
	case Check:
	default:
		s.hosts = strings.Join(r.Hosts, " to ")
	}
	return s
}

func (f family) String() string {
	return joinSet(" ", string(f.bench), f.name, f.direction, f.variant)
}

// attribute is one named part of a setup; its value is empty if unknown.
type attribute struct{ name, value string }

// attributes are in order of their weight in choosing a row's partner.
func (s setup) attributes() []attribute {
	placement := ""
	if s.bench == NCCL || s.bench == Coll {
		placement = cmp.Or(flag(s.inPlace, "in place"), "out of place")
	}
	return []attribute{
		{"fabric", s.fabric}, {"memory", s.memory}, {"ranks", count(s.ranks)}, {"nodes", count(s.nodes)},
		{"layout", s.layout}, {"block", s.block}, {"buffers", placement}, {"type", s.dtype}, {"reduction", s.reduce},
		{"grid", s.grid}, {"action", s.action}, {"precision", s.precision},
		{"window", count(s.window)}, {"pairs", count(s.pairs)}, {"hosts", s.hosts},
		{"source", joinSet(" from ", string(s.source), flag(s.source == Imported, string(s.tool)))},
	}
}

// short is how an attribute reads in a label.
func (a attribute) short() string {
	switch a.name {
	case "fabric", "buffers", "type", "reduction", "action", "precision", "hosts", "source":
		return a.value
	case "ranks", "nodes", "pairs":
		return flag(a.value != "", plural(parseCount(a.value), strings.TrimSuffix(a.name, "s")))
	case "memory":
		return flag(a.value != "", a.value+" memory")
	}
	return labelled(a.name, a.value)
}
