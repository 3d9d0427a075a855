package comm_test

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"testing"

	"github.com/halometer/halometer/comm"
	"github.com/halometer/halometer/comm/plan"
	"github.com/halometer/halometer/fabric"
	"github.com/halometer/halometer/fabric/fabrictest"
	"github.com/halometer/halometer/lattice"
)

func onAllRanks(t *testing.T, perNode []int, run func(*comm.Comm) error) {
	t.Helper()
	err := fabrictest.Job(perNode, func(b fabric.Bootstrap) error {
		c, err := comm.Open(b, comm.Auto, nil)
		if err != nil {
			return err
		}
		if err := run(c); err != nil {
			return err
		}
		return c.Close()
	})
	if err != nil {
		t.Fatal(err)
	}
}

// Each face carries its sender's coordinates, so this does not rest on the
// maps that the plans are made from.
func TestGhostsHoldTheNeighboursFaces(t *testing.T) {
	layout := lattice.Extent{2, 1, 3, 2}
	onAllRanks(t, []int{4, 4, 4}, func(c *comm.Comm) error {
		cart, err := c.Cartesian(layout, lattice.Extent{})
		if err != nil {
			return err
		}
		label := func(at lattice.Coord, dir lattice.Direction) string { return fmt.Sprint(at, dir) }
		faces := lattice.EqualFaces(layout, int64(len(label(cart.Coord(), 0))))
		for _, mode := range []plan.Mode{plan.Concurrent, plan.Sequential, plan.Paired, plan.Stencil} {
			halo, err := cart.Halo(mode, faces)
			if err != nil {
				return err
			}
			for _, dir := range lattice.SplitDirections(layout) {
				copy(halo.Face(dir).Bytes(), label(cart.Coord(), dir))
			}
			if err := halo.Run(); err != nil {
				return err
			}
			for _, dir := range lattice.SplitDirections(layout) {
				from, d := cart.Coord(), dir.Dim()
				from[d] = (from[d] - dir.Step() + layout[d]) % layout[d]
				if got := string(halo.Ghost(dir).Bytes()); got != label(from, dir) {
					return fmt.Errorf("%s: %v got %q, want %q", mode, cart.Coord(), got, label(from, dir))
				}
			}
			if paths := halo.Paths(); c.Fabric() != "shm+tcp" || len(paths) != 2 || paths[1] != "tcp" {
				return fmt.Errorf("%s on %s takes %v", mode, c.Fabric(), paths)
			}
			if err := halo.Close(); err != nil {
				return err
			}
		}
		return nil
	})
}

func TestRunDoesNotAllocate(t *testing.T) {
	onAllRanks(t, []int{2, 2}, func(c *comm.Comm) error {
		p, err := plan.Collective{Op: plan.OpAllreduce, Nodes: plan.EqualNodes(2, 2), Bytes: 100 << 10}.Plan()
		if err != nil {
			return err
		}
		ex, err := c.Prepare(p, comm.Options{})
		if err != nil {
			return err
		}
		const runs = 200
		var before, after runtime.MemStats
		err = c.Barrier() // all ranks have prepared
		runtime.ReadMemStats(&before)
		for i := 0; i < runs && err == nil; i++ {
			err = ex.Run()
		}
		runtime.ReadMemStats(&after)
		if n := after.Mallocs - before.Mallocs; n >= runs/4 {
			return fmt.Errorf("%d runs made %d allocations", runs, n)
		}
		return errors.Join(err, c.Barrier(), ex.Close())
	})
}

func TestWorkRunsAroundTheMessages(t *testing.T) {
	onAllRanks(t, []int{2}, func(c *comm.Comm) error {
		problem := lattice.Problem{Grid: lattice.Extent{4, 4, 4, 8}, Action: lattice.Wilson, Precision: lattice.Single}
		placement, err := lattice.Place(lattice.Extent{}, lattice.Extent{}, c.RanksPerNode())
		if err != nil {
			return err
		}
		p := plan.Halo{Mode: plan.Concurrent, Placement: placement, Faces: lattice.Faces{3: 3072}}.Overlapped(problem)
		var kinds []plan.Kind
		ex, err := c.Prepare(p, comm.Options{Work: func(step plan.Step, poll func()) error {
			poll()
			kinds = append(kinds, step.Kind)
			return nil
		}})
		if err != nil {
			return err
		}
		if err := ex.Run(); err != nil || !slices.Equal(kinds, []plan.Kind{plan.Pack, plan.Interior, plan.Boundary}) {
			return fmt.Errorf("%v, %w", kinds, err)
		}
		return ex.Close()
	})
}

func TestAllRanksLearnThatOneCannotAllocate(t *testing.T) {
	onAllRanks(t, []int{2}, func(c *comm.Comm) error {
		p := plan.Barrier(2)
		p.Sizes[plan.Output] = int64(c.Rank()) << 60
		if _, err := c.Prepare(p, comm.Options{}); !fabric.IsAgreed(err) {
			return fmt.Errorf("got %w", err)
		}
		return c.Barrier()
	})
}
