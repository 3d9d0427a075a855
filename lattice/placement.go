package lattice

import (
	"fmt"
	"slices"
)

// Placement puts ranks on a periodic Layout. Ranks are numbered node by node,
// and each node's ranks form a Block. Nodes, and ranks within a block, are in
// row-major order with t fastest.
type Placement struct {
	Layout Extent `json:"layout"`
	Block  Extent `json:"block"`
}

// NewPlacement checks that a block tiles a layout.
func NewPlacement(layout, block Extent) (Placement, error) {
	if err := layout.check("layout"); err != nil {
		return Placement{}, err
	}
	if err := block.check("block"); err != nil {
		return Placement{}, err
	}
	if d, found := layout.indivisible(block); found {
		return Placement{}, fmt.Errorf("block %v does not divide layout %v (%d into %d in %c): choose one that does, such as %v",
			block, layout, block[d], layout[d], dimNames[d], DefaultBlock(layout, block.Volume()))
	}
	return Placement{layout, block}, nil
}

// Place puts a layout on nodes that hold the given numbers of ranks. A zero
// layout means DefaultLayout and a zero block DefaultBlock. Where the numbers
// differ no block fits every node, so the block is 1.1.1.1 and only perNode
// says which ranks share a node.
func Place(layout, block Extent, perNode []int) (Placement, error) {
	if len(perNode) == 0 || slices.Min(perNode) < 1 {
		return Placement{}, fmt.Errorf("ranks per node are %v: every node needs at least one", perNode)
	}
	ranks := 0
	for _, n := range perNode {
		ranks += n
	}
	if layout.IsZero() {
		layout = DefaultLayout(ranks)
	}
	if err := CheckLayout(layout, ranks); err != nil {
		return Placement{}, err
	}
	each := slices.Min(perNode)
	if most := slices.Max(perNode); most != each {
		if !block.IsZero() && block != unit {
			return Placement{}, fmt.Errorf("block %v needs equal nodes, but they hold from %d to %d ranks: even them out or give no block", block, each, most)
		}
		return Placement{layout, unit}, nil
	}
	if block.IsZero() {
		block = DefaultBlock(layout, each)
	}
	if block.check("block") == nil && block.Volume() != each {
		return Placement{}, fmt.Errorf("block %v holds %d ranks but a node has %d: choose a block with that product, such as %v",
			block, block.Volume(), each, DefaultBlock(layout, each))
	}
	return NewPlacement(layout, block)
}

var unit = Extent{1, 1, 1, 1}

// Ranks returns the number of ranks.
func (p Placement) Ranks() int { return p.Layout.Volume() }

// Coord returns a rank's position in the layout.
func (p Placement) Coord(rank int) Coord {
	perNode := p.Block.Volume()
	node, c := p.Layout.Over(p.Block).coord(rank/perNode), p.Block.coord(rank%perNode)
	for d := range c {
		c[d] += node[d] * p.Block[d]
	}
	return c
}

// Rank returns the rank at a position in the layout.
func (p Placement) Rank(c Coord) int {
	var node Coord
	for d := range c {
		node[d], c[d] = c[d]/p.Block[d], c[d]%p.Block[d]
	}
	return p.Layout.Over(p.Block).index(node)*p.Block.Volume() + p.Block.index(c)
}

// CartesianRank returns the number that Grid gives a rank: the row-major
// index of its position in the whole layout.
func (p Placement) CartesianRank(rank int) int { return p.Layout.index(p.Coord(rank)) }

// Shift returns the neighbour that a rank sends to in a direction, and the
// one it receives from. In a dimension of extent 1 both are the rank itself.
func (p Placement) Shift(rank int, dir Direction) (to, from int) {
	// Only one digit of the node's number and one of the rank's number
	// within the block change, so the others need not be decoded.
	d := dir.Dim()
	inner, outer := 1, p.Block.Volume()
	for k := d + 1; k < Dims; k++ {
		inner *= p.Block[k]
		outer *= p.Layout[k] / p.Block[k]
	}
	block, nodes := p.Block[d], p.Layout[d]/p.Block[d]
	local, node := rank/inner%block, rank/outer%nodes

	up, down := rank+inner, rank-inner
	if local == block-1 {
		up += outer - block*inner
		if node == nodes-1 {
			up -= nodes * outer
		}
	}
	if local == 0 {
		down -= outer - block*inner
		if node == 0 {
			down += nodes * outer
		}
	}
	if dir.Step() < 0 {
		return down, up
	}
	return up, down
}

// OffNodeBytes returns the bytes that leave a rank's node when it sends a
// face in each of the directions, as a mean over ranks. The nodes hold perNode
// ranks; if that is nil, each holds one block.
func (p Placement) OffNodeBytes(faces Faces, dirs []Direction, perNode []int) float64 {
	blocks := !slices.ContainsFunc(perNode, func(n int) bool { return n != p.Block.Volume() })
	var bytes float64
	for _, dir := range dirs {
		d := dir.Dim()
		switch {
		case !blocks:
			bytes += float64(faces[d]) * float64(p.leaving(dir, perNode)) / float64(p.Ranks())
		case p.Layout[d] > p.Block[d]:
			bytes += float64(faces[d]) / float64(p.Block[d])
		}
	}
	return bytes
}

// leaving counts the ranks whose neighbour in a direction is on another node.
func (p Placement) leaving(dir Direction, perNode []int) (count int) {
	first := 0
	for _, n := range perNode {
		for rank := first; rank < first+n; rank++ {
			if to, _ := p.Shift(rank, dir); to < first || to >= first+n {
				count++
			}
		}
		first += n
	}
	return count
}
