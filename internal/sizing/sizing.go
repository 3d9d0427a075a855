// Package sizing finds the best way to lay a lattice out on a machine, and
// says how it scales.
package sizing

import (
	"errors"
	"fmt"
	"slices"

	"github.com/halometer/halometer/lattice"
	"github.com/halometer/halometer/report"
	"github.com/halometer/halometer/sim"
)

// Study is a problem to size on several numbers of nodes.
type Study struct {
	Machine      *sim.Machine
	Problem      lattice.Problem
	Nodes        []int
	RanksPerNode int

	Layout, Block lattice.Extent // fixed, unless they are zero
	All           bool           // give a row for every layout, best first

	// Weak makes the problem's grid that of the fewest nodes, and grows it in
	// step with them.
	Weak bool
}

// Rows returns the study's rows in order of node count. Every error is bad input.
func (s Study) Rows() ([]report.Row, error) {
	counts := slices.Compact(slices.Sorted(slices.Values(s.Nodes)))
	if len(counts) == 0 {
		return nil, errors.New("no node count is given: add --nodes, such as --nodes 16,32,64")
	}
	jobs := make([]job, len(counts))
	for i, nodes := range counts {
		var err error
		if jobs[i], err = s.job(nodes, counts[0]); err != nil {
			return nil, err
		}
	}
	var rows []report.Row
	for _, j := range jobs {
		more, err := j.rows()
		if err != nil {
			return nil, err
		}
		rows = append(rows, more...)
	}
	for _, row := range rows {
		row.Sizing.Efficiency = row.GflopsPerNode / rows[0].GflopsPerNode
	}
	return rows, nil
}

// job is a study on one number of nodes.
type job struct {
	Study
	nodes   int
	layouts []lattice.Extent
}

func (s Study) job(nodes, fewest int) (job, error) {
	if err := errors.Join(sim.CheckRanks(nodes, s.RanksPerNode), s.Problem.Check()); err != nil {
		return job{}, err
	}
	if s.Weak {
		if nodes%fewest != 0 {
			return job{}, fmt.Errorf("weak scaling from %d nodes cannot grow the grid to fill %d: use multiples of %d", fewest, nodes, fewest)
		}
		s.Problem.Grid = grown(s.Problem.Grid, nodes/fewest)
	}
	layouts, err := s.layouts(nodes)
	return job{s, nodes, layouts}, err
}

// grown multiplies a grid's volume, giving each prime factor to the extent that
// is then the shortest, and to the later of equals.
func grown(grid lattice.Extent, factor int) lattice.Extent {
	for prime := 2; factor > 1; prime++ {
		for ; factor%prime == 0; factor /= prime {
			shortest := 0
			for d, n := range grid {
				if n <= grid[shortest] {
					shortest = d
				}
			}
			grid[shortest] *= prime
		}
	}
	return grid
}

// layouts lists those to search, or says why there is none.
func (s Study) layouts(nodes int) ([]lattice.Extent, error) {
	if err := s.Problem.Check(); err != nil {
		return nil, err
	}
	if !s.Block.IsZero() && s.Block.Volume() != s.RanksPerNode {
		return nil, fmt.Errorf("block %v has %d ranks, but a node has %d: change one of them", s.Block, s.Block.Volume(), s.RanksPerNode)
	}
	if s.Layout.IsZero() {
		if layouts := s.legal(nodes); len(layouts) > 0 {
			return layouts, nil
		}
		return nil, s.noLayout(nodes)
	}
	if s.Layout.Volume() != nodes*s.RanksPerNode {
		return nil, fmt.Errorf("layout %v has %d ranks, but %d nodes with %d each have %d: change --layout, --nodes or --ranks-per-node",
			s.Layout, s.Layout.Volume(), nodes, s.RanksPerNode, nodes*s.RanksPerNode)
	}
	_, err := s.Problem.Local(s.Layout)
	if err == nil && !s.Block.IsZero() {
		_, err = lattice.NewPlacement(s.Layout, s.Block)
	}
	return []lattice.Extent{s.Layout}, err
}

// legal lists the layouts of some nodes that the study's block, if it has one, tiles.
func (s Study) legal(nodes int) []lattice.Extent {
	return slices.DeleteFunc(s.Problem.Layouts(nodes*s.RanksPerNode), func(layout lattice.Extent) bool { return len(s.blocks(layout)) == 0 })
}

func (s Study) blocks(layout lattice.Extent) []lattice.Extent {
	blocks := lattice.Blocks(layout, s.RanksPerNode)
	return slices.DeleteFunc(blocks, func(b lattice.Extent) bool { return !s.Block.IsZero() && b != s.Block })
}

// noLayout names the nearest node counts that have one.
func (s Study) noLayout(nodes int) error {
	nearest := func(step int) int {
		for n := nodes + step; sim.CheckRanks(min(n, sim.MaxRanks+1), s.RanksPerNode) == nil; n += step {
			if len(s.legal(n)) > 0 {
				return n
			}
		}
		return 0
	}
	remedy := "no number of nodes does: change the grid or the ranks per node"
	switch below, above := nearest(-1), nearest(+1); {
	case below > 0 && above > 0:
		remedy = fmt.Sprintf("the nearest node counts that work are %d and %d", below, above)
	case below > 0 || above > 0:
		remedy = fmt.Sprintf("the nearest node count that works is %d", max(below, above))
	}
	block := ""
	if !s.Block.IsZero() {
		block = " in blocks of " + s.Block.String()
	}
	return fmt.Errorf("no layout of %d nodes with %d ranks each%s cuts grid %v into even parts deep enough for %s; %s",
		nodes, s.RanksPerNode, block, s.Problem.Grid, s.Problem.Action, remedy)
}
