package plan

import (
	"fmt"

	"github.com/halometer/halometer/lattice"
)

// Collective is one operation among all ranks.
//
// Bytes is its size as nccl-tests defines it: the whole vector. Allgather,
// reduce-scatter and alltoall cut that into a block for each rank, of whole
// elements if they reduce and of bytes if not. Where the cut is uneven, the
// first blocks are one longer.
//
//	operation       Input of rank r   Output of rank r
//	allreduce       the vector        the reduced vector
//	reduce          the vector        the reduced vector, on the root
//	broadcast       the vector (root) the vector, except on the root
//	allgather       block r           the vector
//	reduce-scatter  the vector        block r, reduced
//	alltoall        the vector        block r of each rank in turn
//
// A rank that is alone copies its Input to its Output.
type Collective struct {
	Op        Op
	Algorithm string // one of Op.Algorithms, or Auto; empty means Auto
	Nodes     Nodes
	Bytes     int64 // a barrier ignores it
	Type      Type  // of the elements, if Op reduces
	Root      int   // of a reduce or a broadcast

	// Hints for Auto.
	OnDevice bool // the buffers are on GPUs, where rounds cost more
	OverTCP  bool // the kernel copies every message, so less of a vector stays in cache
}

// Plan returns the collective as a plan, named after its algorithm. Scratch
// is never longer than the vector with all blocks as long as the first.
func (c Collective) Plan() (Plan, error) {
	if err := c.validate(); err != nil {
		return Plan{}, err
	}
	a, err := c.algorithm()
	if err != nil {
		return Plan{}, err
	}
	var s schedule
	if c.ranks() == 1 && c.Op != OpBarrier {
		s = c.everyone(1, 0, func(t team, _ int) Round {
			return Round{Before: addCopy(nil, t.data.in(Output), t.data.in(Input))}
		})
	} else {
		s = a.fit(c)
	}
	return Plan{
		Name: a.name, Ranks: c.ranks(), Rounds: s.rounds, Round: s.round,
		Sizes: [Buffers]int64{Input: max(c.InputSize(0), c.InputSize(c.Root)), Output: c.outputSize(), Scratch: s.scratch},
	}, nil
}

func (c Collective) validate() error {
	if _, err := parseExact("operation", c.Op, Ops()); err != nil {
		return err
	}
	switch {
	case c.ranks() < 1:
		return fmt.Errorf("%s on %d ranks: it needs at least one", c.Op, c.ranks())
	case c.Root < 0 || c.Root >= c.ranks():
		return fmt.Errorf("root %d is not among %d ranks: choose from 0 to %d", c.Root, c.ranks(), c.ranks()-1)
	case c.Bytes < 0 || c.Bytes > lattice.MaxFace:
		return fmt.Errorf("%s of %d bytes: choose a size from 0 to 2^56", c.Op, c.Bytes)
	case c.Op.Reduces() && c.Bytes%c.Type.Size() != 0:
		return fmt.Errorf("%s of %d bytes is not a whole number of %v elements: use a multiple of %d, such as %d",
			c.Op, c.Bytes, c.Type, c.Type.Size(), (c.Bytes/c.Type.Size()+1)*c.Type.Size())
	}
	return nil
}

func (c Collective) ranks() int { return c.Nodes.Ranks() }

func (c Collective) data() vector {
	switch {
	case c.Op == OpBarrier:
		return vector{element: 1}
	case c.Op.Reduces():
		return vector{size: c.Bytes, element: c.Type.Size()}
	}
	return vector{size: c.Bytes, element: 1}
}

// everyone is the schedule of an algorithm that all ranks run as one team.
func (c Collective) everyone(rounds int, scratch int64, round func(team, int) Round) schedule {
	all := team{n: c.ranks(), data: c.data()}
	if c.Op == OpReduce || c.Op == OpBroadcast {
		all.root = c.Root
	}
	return schedule{rounds, scratch, func(rank, i int) Round {
		t := all
		t.me = mod(rank-t.root, t.n)
		return round(t, i)
	}}
}

// InputSize returns how many bytes at the start of Input a rank contributes.
func (c Collective) InputSize(rank int) int64 {
	switch {
	case c.Op == OpAllgather:
		return c.data().block(rank, c.ranks()).size
	case c.Op == OpBroadcast && rank != c.Root:
		return 0
	}
	return c.data().size
}

func (c Collective) outputSize() int64 {
	longest := c.data().block(0, c.ranks()).size
	switch c.Op {
	case OpReduceScatter:
		return longest
	case OpAlltoall:
		return longest * int64(c.ranks())
	}
	return c.data().size
}

// Result implements [Goal]. Its parts are contiguous from the start of Output.
func (c Collective) Result(rank int) []Part {
	n, data := c.ranks(), c.data()
	var parts []Part
	var end int64
	add := func(from int, offset, size int64) {
		if size > 0 {
			parts = append(parts, Part{Span{Output, end, size}, from, offset})
			end += size
		}
	}
	own := data.block(rank, n)
	switch {
	case c.Op == OpAllreduce, c.Op == OpReduce && rank == c.Root:
		add(AllRanks, 0, data.size)
	case c.Op == OpBroadcast && (rank != c.Root || n == 1):
		add(c.Root, 0, data.size)
	case c.Op == OpReduceScatter:
		add(AllRanks, own.offset, own.size)
	case c.Op == OpAllgather:
		for from := range n {
			add(from, 0, data.block(from, n).size)
		}
	case c.Op == OpAlltoall:
		for from := range n {
			add(from, own.offset, own.size)
		}
	}
	return parts
}

// Synchronises implements [Goal].
func (c Collective) Synchronises() bool { return c.Op == OpBarrier }
