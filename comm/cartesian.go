package comm

import (
	"github.com/halometer/halometer/comm/plan"
	"github.com/halometer/halometer/fabric"
	"github.com/halometer/halometer/lattice"
)

// Cartesian is a communicator whose ranks lie on a periodic 4D layout.
type Cartesian struct {
	*Comm
	Placement lattice.Placement
}

// Cartesian lays the ranks out, with the ranks of each node in one block.
// A zero layout or block is chosen for the caller.
func (c *Comm) Cartesian(layout, block lattice.Extent) (Cartesian, error) {
	placement, err := lattice.Place(layout, block, c.RanksPerNode())
	return Cartesian{c, placement}, err
}

// Coord returns this rank's position in the layout.
func (c Cartesian) Coord() lattice.Coord { return c.Placement.Coord(c.Rank()) }

// ShiftedRanks returns the neighbour that this rank sends to in a direction,
// and the one that it receives from.
func (c Cartesian) ShiftedRanks(dir lattice.Direction) (to, from int) {
	return c.Placement.Shift(c.Rank(), dir)
}

// Halo is a prepared exchange of faces.
type Halo struct {
	*Exchange
	plan plan.Halo
}

// Halo prepares an exchange of all faces. With plan.Shift it is [Cartesian.Shift]
// in direction 0.
func (c Cartesian) Halo(mode plan.Mode, faces lattice.Faces) (Halo, error) {
	return c.prepareHalo(plan.Halo{Mode: mode, Placement: c.Placement, Faces: faces})
}

// Shift prepares an exchange in one direction alone.
func (c Cartesian) Shift(dir lattice.Direction, faces lattice.Faces) (Halo, error) {
	return c.prepareHalo(plan.Halo{Mode: plan.Shift, Placement: c.Placement, Faces: faces, Direction: dir})
}

func (c Cartesian) prepareHalo(h plan.Halo) (Halo, error) {
	e, err := c.Prepare(h.Plan(), Options{})
	return Halo{e, h}, err
}

// Face returns the buffer that is sent in a direction. It is empty where the
// layout is not split.
func (h Halo) Face(dir lattice.Direction) fabric.Span {
	send, _ := h.plan.Face(dir)
	return h.Span(send)
}

// Ghost returns the buffer that receives the face that travels in a
// direction, and so comes from the neighbour in the opposite one.
func (h Halo) Ghost(dir lattice.Direction) fabric.Span {
	_, recv := h.plan.Face(dir)
	return h.Span(recv)
}
