package fabric

import "github.com/halometer/halometer/comm/plan"

// Device is what fabrics and communicators need of a GPU. Addresses are in
// the one space that the GPU shares with pinned host memory. Its methods are
// called on the thread that opened it.
type Device interface {
	// UUID tells GPUs apart; ordinals differ between processes.
	UUID() string

	// Alloc returns device memory that Export can share.
	Alloc(size int64) (uintptr, error)
	Free(addr uintptr) error

	// Pin lets the GPU copy to and from host memory without blocking.
	Pin(host []byte) error
	Unpin(host []byte) error

	// Export returns a handle to the allocation that begins at addr.
	// Import maps it on another rank of the node, until Release.
	Export(addr uintptr) (handle []byte, err error)
	Import(handle []byte) (uintptr, error)
	Release(addr uintptr) error

	// Copy prepares copies of any size and alignment, to be run together.
	// Either end may be device memory, imported memory or pinned host memory.
	Copy(copies []Copy, by Engine) (Task, error)

	// Reduce prepares dst = a op b over size bytes; dst may be a or b.
	Reduce(dst, a, b uintptr, size int64, how plan.Reduction) (Task, error)
}

// Copy is one transfer by a GPU.
type Copy struct {
	Dst, Src uintptr
	Size     int64
}

// Engine is the part of a GPU that does a copy.
type Engine uint8

// The engines.
const (
	CopyEngine Engine = iota // one DMA transfer for each copy
	Kernel                   // one kernel launch for all copies
)

// Task is prepared GPU work that can be run many times. Start and Test never
// block or allocate. Several tasks may be in flight, in no particular order.
type Task interface {
	Start() error

	// Test reports whether the work is complete, and its writes visible to
	// the host and to other processes.
	Test() (done bool, err error)

	Close() error
}
