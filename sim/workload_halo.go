package sim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/halometer/halometer/comm/plan"
	"github.com/halometer/halometer/lattice"
	"github.com/halometer/halometer/report"
)

func placementOf(row report.Row) (lattice.Placement, error) {
	if row.Layout == "" || row.Block == "" {
		return lattice.Placement{}, errors.New("the log does not give the layout: put Grid's command line, with --mpi, above it")
	}
	layout, errLayout := lattice.ParseExtent(row.Layout)
	block, errBlock := lattice.ParseExtent(row.Block)
	if err := cmp.Or(errLayout, errBlock, lattice.CheckLayout(layout, row.Ranks)); err != nil {
		return lattice.Placement{}, err
	}
	return lattice.NewPlacement(layout, block)
}

func problemOf(row report.Row) (lattice.Problem, error) {
	grid, err := lattice.ParseExtent(row.Grid)
	p := lattice.Problem{Grid: grid, Action: lattice.Action(row.Action), Precision: lattice.Precision(row.Precision), Ls: row.Ls, EvenOdd: row.EvenOdd}
	if row.Tool != "" && p.Action == lattice.Staggered {
		p.Action = lattice.HISQ // Grid times the improved operator
	}
	return p, cmp.Or(err, p.Check())
}

func haloPlan(row report.Row, _ plan.Nodes) (plan.Plan, error) {
	place, err := placementOf(row)
	if err = cmp.Or(err, checkBytes(row)); err != nil {
		return plan.Plan{}, err
	}
	h := plan.Halo{Placement: place, Faces: lattice.EqualFaces(place.Layout, row.Bytes)}
	var problem lattice.Problem
	if row.Grid != "" {
		if problem, err = problemOf(row); err != nil {
			return plan.Plan{}, err
		}
		if h.Faces, err = problem.Faces(place.Layout); err != nil {
			return plan.Plan{}, err
		}
	}
	window, err := setMode(&h, row)
	if err != nil {
		return plan.Plan{}, err
	}
	var p plan.Plan
	switch {
	case h.Mode == plan.Sequential && row.Direction != nil:
		p = oneDimension(h)
	case row.Work == nil:
		p = h.Plan()
	case row.Work.Kind == "pack":
		p = h.Packed()
	case row.Work.Kind == "overlap" && row.Grid != "":
		p = h.Overlapped(problem)
	default:
		return p, fmt.Errorf("the row does not say enough about its work, %q", row.Work.Kind)
	}
	p.Window = p.Window || window
	return p, nil
}

// setMode gives an exchange a row's mode and direction. It reports whether the
// row used shared windows in a mode that does not imply them.
func setMode(h *plan.Halo, row report.Row) (window bool, err error) {
	switch h.Mode = plan.Mode(row.Case); {
	case row.Bench == report.NCCL:
		h.Mode = plan.Concurrent
	case row.Case == "threaded-stencil":
		h.Mode = plan.Stencil
	case row.Case == "sequential-stencil":
		h.Mode, window = plan.Sequential, true
	case !slices.Contains(plan.Modes(), h.Mode):
		return false, fmt.Errorf("halometer has no plan for the mode %q", row.Case)
	case row.Direction == nil && h.Mode == plan.Shift:
		return false, errors.New("the row does not give the direction of its shift")
	}
	if row.Direction != nil {
		h.Direction = lattice.Direction(*row.Direction)
		if !slices.Contains(lattice.SplitDirections(h.Placement.Layout), h.Direction) {
			return false, fmt.Errorf("layout %v sends nothing in direction %d", h.Placement.Layout, *row.Direction)
		}
	}
	return window, nil
}

// oneDimension is Grid's shift each way in turn, with no barrier.
func oneDimension(h plan.Halo) plan.Plan {
	h.Mode = plan.Shift
	there := h.Plan()
	h.Direction = h.Direction.Opposite()
	shifts := [...]plan.Plan{there, h.Plan()}
	p := there
	p.Rounds, p.Round = len(shifts), func(rank, i int) plan.Round { return shifts[i].Round(rank, 0) }
	return p
}

// gridFlops is Grid's count for a site of the Wilson hopping term.
const gridFlops = 1344

// operatorRow is a row about a Dirac operator's rate.
type operatorRow struct {
	operator
	siteFlops int // the count behind its rate, for one slice
}

func operatorOf(row report.Row) (operatorRow, error) {
	place, errPlace := placementOf(row)
	problem, errProblem := problemOf(row)
	if err := cmp.Or(errPlace, errProblem); err != nil {
		return operatorRow{}, err
	}
	op, err := newOperator(problem, place)
	count := problem.Action.FlopsPerSite()
	if problem.Action == lattice.DomainWall || problem.Action == lattice.Wilson && row.Tool != "" {
		count = gridFlops
	}
	return operatorRow{op, count}, err
}

// nodeGflop returns the work of one application on one node.
func (o operatorRow) nodeGflop() float64 {
	place := o.halo.Placement
	return float64(o.siteFlops) * float64(o.Slices()) * float64(o.Sites(place.Layout)) * float64(place.Block.Volume()) / giga
}

// volume returns the 4D sites of a rank, of both parities.
func (o operator) volume() float64 { return float64(o.Grid.Over(o.halo.Placement.Layout).Volume()) }
