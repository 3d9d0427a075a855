package sim_test

import (
	"fmt"
	"log"

	"github.com/halometer/halometer/comm/plan"
	"github.com/halometer/halometer/lattice"
	"github.com/halometer/halometer/sim"
)

// What would faster NICs gain in a halo exchange on 256 nodes?
func Example() {
	machine, err := sim.Load("infiniband")
	if err != nil {
		log.Fatal(err)
	}
	place := lattice.Placement{Layout: lattice.Extent{4, 4, 8, 8}, Block: lattice.Extent{1, 1, 2, 2}}
	halo := plan.Halo{Mode: plan.Concurrent, Placement: place, Faces: lattice.EqualFaces(place.Layout, 4<<20)}
	for _, rate := range []string{"200Gbit/s", "400Gbit/s"} {
		whatIf, err := machine.With("network.bandwidth=" + rate)
		if err != nil {
			log.Fatal(err)
		}
		times, err := whatIf.Run(sim.Job{Plan: halo.Plan(), Nodes: plan.EqualNodes(256, 4), Device: true})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s: %.2f ms\n", rate, 1e3*times.Slowest)
	}
	// Output:
	// 200Gbit/s: 1.09 ms
	// 400Gbit/s: 0.56 ms
}
