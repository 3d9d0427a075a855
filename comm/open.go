package comm

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/halometer/halometer/fabric"
	"github.com/halometer/halometer/fabric/shm"
	"github.com/halometer/halometer/fabric/tcp"
	"github.com/halometer/halometer/fabric/ucx"
)

var transports = map[string]fabric.Opener{
	"shm": shm.Open,
	"tcp": tcp.Open,
	"ucx": ucx.Open,
}

// Auto is shm on a node and, between nodes, UCX if every node has an RDMA
// device, else TCP.
const Auto = "auto"

// Fabrics lists the names that [Open] takes.
func Fabrics() []string { return append([]string{Auto}, slices.Sorted(maps.Keys(transports))...) }

// CheckFabric makes sure that a name is one of [Fabrics], and that it can
// join so many nodes.
func CheckFabric(name string, nodes int) error {
	if !slices.Contains(Fabrics(), name) {
		return fmt.Errorf("unknown fabric %q: choose from %s", name, strings.Join(Fabrics(), ", "))
	}
	if name == "shm" && nodes > 1 {
		return fmt.Errorf("the shm fabric cannot join %d nodes: use auto, tcp or ucx", nodes)
	}
	return nil
}

// Open returns a communicator whose buffers live on dev, or on the host if
// that is nil. A fabric named outright carries every pair of ranks, or Open
// fails on all ranks with a [*fabric.AgreedError]. Only [Auto] falls back,
// and says so in [Comm.Notes].
func Open(b fabric.Bootstrap, name string, dev fabric.Device) (*Comm, error) {
	if err := CheckFabric(name, len(fabric.RanksPerNode(b))); err != nil {
		return nil, err
	}
	o := &opener{boot: b, opts: fabric.Options{Device: dev}}
	open := o.auto
	if name != Auto {
		open = func() (fabric.Fabric, error) { return o.named(name) }
	}
	f, err := open()
	if err != nil {
		return nil, err
	}
	c, err := New(b, f, strings.Join(o.used, "+"), dev)
	if err == nil {
		c.notes = o.notes
	}
	return c, err
}

// opener opens fabrics, and remembers which and why.
type opener struct {
	boot  fabric.Bootstrap
	opts  fabric.Options
	used  []string
	notes []string
}

func (o *opener) named(name string) (fabric.Fabric, error) {
	f, err := transports[name](o.boot, o.opts)
	if err == nil {
		o.used = append(o.used, name)
	}
	return f, err
}

// settle reports whether all ranks can go on after err, and notes it if so.
func (o *opener) settle(err error, instead string) bool {
	if !fabric.IsAgreed(err) {
		return false
	}
	o.notes = append(o.notes, fmt.Sprintf("%s, because of %v", instead, err))
	return true
}

func (o *opener) auto() (fabric.Fabric, error) {
	perNode := fabric.RanksPerNode(o.boot)
	if len(perNode) > 1 && slices.Max(perNode) == 1 {
		return o.network()
	}
	near, err := o.sharedMemory()
	if o.settle(err, "ranks on one node talk through the network") {
		return o.network()
	}
	if err != nil || len(perNode) == 1 {
		return near, err
	}
	far, err := o.network()
	if err != nil {
		return nil, errors.Join(err, near.Close())
	}
	return fabric.Route(o.boot, near, far), nil
}

func (o *opener) sharedMemory() (fabric.Fabric, error) {
	f, err := o.named("shm")
	if o.opts.Device == nil || !fabric.IsAgreed(err) {
		return f, err
	}
	host, hostErr := shm.Open(o.boot, fabric.Options{})
	if hostErr != nil {
		return nil, hostErr
	}
	o.settle(err, "GPU buffers on one node are staged through the host")
	o.used = append(o.used, "shm")
	return fabric.Staged(host, o.opts.Device), nil
}

func (o *opener) network() (fabric.Fabric, error) {
	has, err := fabric.AllGather(o.boot, ucx.HasRDMA())
	if err != nil {
		return nil, err
	}
	if lacks := slices.Index(has, false); lacks < 0 {
		if f, err := o.named("ucx"); !o.settle(err, "TCP is used instead of UCX") {
			return f, err
		}
	} else if slices.Contains(has, true) {
		o.notes = append(o.notes, fmt.Sprintf("TCP is used instead of UCX, because %s has no RDMA device", o.boot.Members()[lacks].Host))
	}
	return o.named("tcp")
}
