package lattice_test

import (
	"fmt"
	"log"

	"github.com/halometer/halometer/lattice"
)

func Example() {
	problem := lattice.Problem{
		Grid: lattice.Extent{64, 64, 64, 128}, Action: lattice.DomainWall, Ls: 12, Precision: lattice.Single, EvenOdd: true,
	}
	layout, err := problem.DefaultLayout(32)
	if err != nil {
		log.Fatal(err)
	}
	faces, err := problem.Faces(layout)
	if err != nil {
		log.Fatal(err)
	}
	place := lattice.Placement{Layout: layout, Block: lattice.DefaultBlock(layout, 4)}
	dirs := lattice.SplitDirections(layout)
	fmt.Println("layout", place.Layout, "block", place.Block)
	fmt.Printf("faces of %d B; a rank sends %d B, %.0f B off its node\n", faces.Largest(), faces.Sent(dirs), place.OffNodeBytes(faces, dirs, nil))
	// Output:
	// layout 2.2.2.4 block 2.2.1.1
	// faces of 9437184 B; a rank sends 75497472 B, 37748736 B off its node
}
