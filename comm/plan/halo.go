package plan

import (
	"slices"

	"github.com/halometer/halometer/lattice"
)

// Mode is the order in which a halo exchange sends its faces.
type Mode string

// The modes. All but Shift end with a barrier, as Grid's benchmark does.
const (
	Concurrent Mode = "concurrent" // all faces at once
	Sequential Mode = "sequential" // one direction at a time
	Paired     Mode = "paired"     // both directions of one dimension at a time
	Shift      Mode = "shift"      // one direction alone
	Stencil    Mode = "stencil"    // all faces at once, between windows shared on the node
)

// Modes lists the modes.
func Modes() []Mode { return []Mode{Concurrent, Sequential, Paired, Shift, Stencil} }

// ParseMode reads the name of a mode, in any case.
func ParseMode(s string) (Mode, error) { return parseName("mode", s, Modes()) }

// faceAlignment starts every face on a page of its own.
const faceAlignment = 4096

// Halo is an exchange of faces between neighbours. The face that travels in a
// direction goes from the sender's Input to the receiver's Output, tagged with
// that direction.
type Halo struct {
	Mode      Mode
	Placement lattice.Placement
	Faces     lattice.Faces
	Direction lattice.Direction // of a Shift
}

// Directions lists the directions in which faces travel, in increasing order.
// A dimension of extent 1 sends nothing.
func (h Halo) Directions() []lattice.Direction {
	dirs := lattice.SplitDirections(h.Placement.Layout)
	if h.Mode == Shift {
		return slices.DeleteFunc(dirs, func(dir lattice.Direction) bool { return dir != h.Direction })
	}
	return dirs
}

// Face returns where the face that travels in a direction lies on its sender
// and on its receiver. Both are empty for a direction that is not used.
func (h Halo) Face(dir lattice.Direction) (send, recv Span) {
	var offset int64
	for _, used := range h.Directions() {
		size := h.Faces[used.Dim()]
		if used == dir {
			return Span{Input, offset, size}, Span{Output, offset, size}
		}
		offset += (size + faceAlignment - 1) / faceAlignment * faceAlignment
	}
	return Span{Buffer: Input}, Span{Buffer: Output}
}

// Result implements [Goal]: each face that a rank receives, by direction.
func (h Halo) Result(rank int) []Part {
	var parts []Part
	for _, dir := range h.Directions() {
		send, recv := h.Face(dir)
		_, from := h.Placement.Shift(rank, dir)
		parts = append(parts, Part{recv, from, send.Offset})
	}
	return parts
}

// Synchronises implements [Goal].
func (h Halo) Synchronises() bool { return h.Mode != Shift }

// phases groups the directions into the rounds that send them.
func (h Halo) phases() [][]lattice.Direction {
	dirs := h.Directions()
	if len(dirs) == 0 {
		return nil
	}
	if h.Mode != Sequential && h.Mode != Paired {
		return [][]lattice.Direction{dirs}
	}
	var pairs []lattice.Direction
	for _, down := range dirs[:len(dirs)/2] {
		pairs = append(pairs, down, down.Opposite())
	}
	if h.Mode == Paired {
		return slices.Collect(slices.Chunk(pairs, 2))
	}
	return slices.Collect(slices.Chunk(pairs, 1))
}

// Plan returns the exchange as a plan. With one rank it has no rounds.
func (h Halo) Plan() Plan {
	p := Plan{Name: string(h.Mode), Ranks: h.Placement.Ranks(), Window: h.Mode == Stencil}
	var sends, recvs [lattice.Directions]Span
	for _, dir := range h.Directions() {
		sends[dir], recvs[dir] = h.Face(dir)
		p.Sizes[Input], p.Sizes[Output] = sends[dir].end(), recvs[dir].end()
	}
	phases, barrier := h.phases(), Barrier(p.Ranks)
	p.Rounds = len(phases)
	if h.Synchronises() {
		p.Rounds += barrier.Rounds
	}
	p.Round = func(rank, i int) Round {
		if i >= len(phases) {
			return barrier.Round(rank, i-len(phases))
		}
		n := len(phases[i])
		messages := make([]Message, 2*n)
		for k, dir := range phases[i] {
			to, from := h.Placement.Shift(rank, dir)
			messages[k], messages[n+k] = Message{to, int(dir), sends[dir]}, Message{from, int(dir), recvs[dir]}
		}
		return Round{Sends: messages[:n:n], Recvs: messages[n:]}
	}
	return p
}
