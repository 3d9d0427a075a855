package comm_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/halometer/halometer/comm"
	"github.com/halometer/halometer/comm/plan"
	"github.com/halometer/halometer/lattice"
	"github.com/halometer/halometer/launch"
)

// greet is what every rank runs. The program's main starts with
//
//	launch.Main(launch.Program{Run: greet})
func greet(rank *launch.Rank) error {
	c, err := comm.Open(rank, comm.Auto, nil)
	if err != nil {
		return err
	}
	cart, err := c.Cartesian(lattice.Extent{1, 1, 1, 4}, lattice.Extent{})
	if err != nil {
		return err
	}
	halo, err := cart.Halo(plan.Stencil, lattice.Faces{3: 6})
	if err != nil {
		return err
	}
	const up = lattice.Direction(7) // +t
	copy(halo.Face(up).Bytes(), fmt.Sprint("from ", c.Rank()))
	if err := halo.Run(); err != nil {
		return err
	}
	err = rank.Emit(fmt.Appendf(nil, "%q by %v", halo.Ghost(up).Bytes(), halo.Paths()))
	return errors.Join(err, halo.Close(), c.Close())
}

func ExampleCartesian_Halo() {
	placement, err := launch.Resolve(launch.Config{Ranks: 4})
	if err != nil {
		log.Fatal(err)
	}
	show := func(message []byte) error {
		_, err := fmt.Printf("rank 0 got %s\n", message)
		return err
	}
	if err := placement.Run(context.Background(), launch.Job{Receive: show}); err != nil {
		log.Fatal(err)
	}
	// Output: rank 0 got "from 3" by [shm/direct]
}
