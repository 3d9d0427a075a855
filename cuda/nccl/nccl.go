// Package nccl runs NVIDIA's collective library on the ranks of a job, with
// no MPI: the communicator's id travels over the job's control plane.
//
// libnccl.so.2 is loaded when it is first needed. NCCL's own settings
// (NCCL_DEBUG, NCCL_ALGO and the rest) apply as usual; its log goes to stderr.
package nccl

import (
	"errors"

	"github.com/halometer/halometer/comm/plan"
)

// ErrUnavailable is wrapped by the error of a host that lacks the library.
var ErrUnavailable = errors.New("cannot load NCCL")

// Version loads NCCL and returns its version.
func Version() (string, error) { return load() }

// Function is one of NCCL's functions that move data.
type Function uint8

// The functions. Sends and receives have no tags: between two ranks they
// meet in the order in which they are made.
const (
	AllReduce Function = iota
	ReduceScatter
	Reduce
	Broadcast
	AllGather
	Send
	Recv
)

func (f Function) reduces() bool { return f <= Reduce }

// Call is one call of a function, by one of this process's GPUs.
type Call struct {
	Function Function
	GPU      int     // an index into the devices that were passed to Join
	From, To uintptr // addresses on that GPU

	// Size is in bytes: those of one rank's block for AllGather and
	// ReduceScatter, and of the whole buffer for the others.
	Size int64

	Peer      int // the root, or the other end of a Send or Recv
	Reduction plan.Reduction
}
