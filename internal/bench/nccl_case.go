package bench

import (
	"slices"

	"github.com/halometer/halometer/comm/plan"
	"github.com/halometer/halometer/cuda/nccl"
	"github.com/halometer/halometer/report"
)

// ncclCase is one row to be, and the calls that give its time.
type ncclCase struct {
	row           report.Row
	contents      contents
	input, output int64 // the lengths of the buffers

	// calls lists what a rank does with buffers at those addresses.
	calls func(rank int, input, output uintptr) []nccl.Call

	// collective says that NCCL can do it in place.
	collective bool
}

// in returns the case for each kind of buffers. NCCL's sends and receives have
// no in-place form, so that is waived where nothing else was asked for.
func (c ncclCase) in(places []bool) (cases []ncclCase) {
	for _, c.row.InPlace = range places {
		c.row.MemoryBytes = c.input + c.output
		switch {
		case c.row.InPlace && c.collective:
			c.row.MemoryBytes = max(c.input, c.output)
		case c.row.InPlace && slices.Contains(places, false):
			continue
		case c.row.InPlace:
			c.row.Status, c.row.Reason, c.row.MemoryBytes = report.Waived, "NCCL cannot send and receive in place", 0
		}
		cases = append(cases, c)
	}
	return cases
}

// offsets returns where a rank's input and output begin in its one buffer, in
// place. The shorter of the two is the rank's own block of the longer.
func (c ncclCase) offsets(rank int) (input, output int64) {
	switch {
	case c.input < c.output:
		return int64(rank) * c.input, 0
	case c.output < c.input:
		return 0, int64(rank) * c.output
	}
	return 0, 0
}

var ncclFunctions = map[plan.Op]nccl.Function{
	plan.OpAllreduce: nccl.AllReduce, plan.OpReduce: nccl.Reduce, plan.OpBroadcast: nccl.Broadcast,
	plan.OpAllgather: nccl.AllGather, plan.OpReduceScatter: nccl.ReduceScatter,
}

func ncclCollective(site Site, c plan.Collective, how plan.Reduction) (ncclCase, error) {
	if _, err := c.Plan(); err != nil {
		return ncclCase{}, err
	}
	row, ranks := site.Row(report.NCCL, string(c.Op)), int64(site.Ranks())
	size := c.Bytes
	switch c.Op {
	case plan.OpAllgather, plan.OpAlltoall:
		size = ranks * ncclBlock(c.Bytes, ranks, 1)
	case plan.OpReduceScatter:
		size = ranks * ncclBlock(c.Bytes, ranks, how.Type.Size())
	}
	if size != c.Bytes {
		row.Notes, c.Bytes = []string{"the size is rounded, since NCCL needs equal blocks and is slower on unaligned ones"}, size
	}
	made, block := ncclCase{input: c.Bytes, output: c.Bytes}, c.Bytes/ranks
	made.row, made.contents = describeCollective(row, c, how)
	switch c.Op {
	case plan.OpAlltoall:
		made.calls = allPairs(site.Ranks(), block)
		return made, nil
	case plan.OpAllgather:
		made.input = block
	case plan.OpReduceScatter:
		made.output = block
	case plan.OpBroadcast: // NCCL delivers to the root too
		made.contents.result = func(int) []plan.Part { return wholeFrom(c.Root, c.Bytes) }
	}
	call := nccl.Call{Function: ncclFunctions[c.Op], Size: min(made.input, made.output), Peer: c.Root, Reduction: how}
	made.collective = true
	made.calls = func(_ int, input, output uintptr) []nccl.Call {
		call := call
		call.From, call.To = input, output
		return []nccl.Call{call}
	}
	return made, nil
}

// ncclBlock returns one rank's share of a size. As in nccl-tests it is rounded
// down to NCCL's widest load, so that every block is aligned. Where that would
// leave nothing, it is rounded up to whole elements.
func ncclBlock(size, ranks, element int64) int64 {
	const widestLoad = 16
	if block := size / ranks; block >= widestLoad {
		return block - block%widestLoad
	}
	return (size + ranks*element - 1) / (ranks * element) * element
}

func wholeFrom(rank int, size int64) []plan.Part {
	return []plan.Part{{Span: plan.Span{Buffer: plan.Output, Size: size}, From: rank}}
}

// sendRecv is a send to one rank and a receive from another.
func sendRecv(to, from int, input, output uintptr, size int64) []nccl.Call {
	return []nccl.Call{
		{Function: nccl.Send, Peer: to, From: input, Size: size},
		{Function: nccl.Recv, Peer: from, To: output, Size: size},
	}
}

// allPairs is alltoall in a form that every version of NCCL has.
func allPairs(ranks int, block int64) func(int, uintptr, uintptr) []nccl.Call {
	return func(_ int, input, output uintptr) (calls []nccl.Call) {
		for peer := range ranks {
			at := uintptr(int64(peer) * block)
			calls = append(calls, sendRecv(peer, peer, input+at, output+at, block)...)
		}
		return calls
	}
}

// ncclRing is nccl-tests' sendrecv: each rank sends to the next.
func ncclRing(site Site, size int64) ncclCase {
	ranks := site.Ranks()
	previous := func(rank int) int { return (rank + ranks - 1) % ranks }
	made := ncclCase{input: size, output: size}
	made.row, made.contents = describeCollective(site.Row(report.NCCL, string(opSendRecv)),
		plan.Collective{Op: opSendRecv, Nodes: site.Nodes(), Bytes: size}, plan.Reduction{})
	made.contents.result = func(rank int) []plan.Part { return wholeFrom(previous(rank), size) }
	made.calls = func(rank int, input, output uintptr) []nccl.Call {
		return sendRecv((rank+1)%ranks, previous(rank), input, output, size)
	}
	return made
}

// ncclHalo sends all faces in one group. NCCL has no tags, but sends and
// receives both go in order of direction, so two faces for one peer stay apart.
func ncclHalo(x Exchange) ncclCase {
	schedule := x.Plan()
	x.Row.Bench, x.Row.Case = report.NCCL, string(opHalo)
	return ncclCase{
		row: x.Row, input: schedule.Sizes[plan.Input], output: schedule.Sizes[plan.Output],
		contents: contents{ranks: schedule.Ranks, inputSize: wholeInput(schedule), result: x.Result},
		calls: func(rank int, input, output uintptr) (calls []nccl.Call) {
			for _, dir := range x.Directions() {
				send, recv := x.Face(dir)
				to, from := x.Placement.Shift(rank, dir)
				calls = append(calls, sendRecv(to, from, input+uintptr(send.Offset), output+uintptr(recv.Offset), send.Size)...)
			}
			return calls
		},
	}
}
