package shm

import "github.com/halometer/halometer/fabric"

// A handover moves messages with one copy. The passive side offers its
// buffers; the active side copies, and says that it has finished.
type handover uint8

const (
	put    handover = iota // the sender writes to the receiver's window
	pull                   // the receiver reads the sender's private memory
	putGPU                 // the sender's GPU writes to the receiver's
	handovers
)

// offer is the passive side of a handover.
type offer struct {
	link *link
	kind handover
}

func (o *offer) start() {
	o.link.offers[o.kind]++
	publish(&o.link.out.offered[o.kind], o.link.offers[o.kind])
}

func (o *offer) Test() (fabric.Status, error) {
	if o.link.in.finished[o.kind].Load() == o.link.offers[o.kind] {
		return fabric.Done, nil
	}
	return fabric.Idle, nil
}

func (o *offer) Awaited() int { return o.link.peer }

// turn is the active side of a handover, with one peer or with several.
type turn struct {
	links []*link
	kind  handover
	mover mover

	ready int // peers that have offered
}

// mover copies. It is called until it is done, the first time with begin set.
type mover interface {
	move(begin bool) (fabric.Status, error)
}

func (t *turn) start() {
	t.ready = 0
	for _, l := range t.links {
		l.turns[t.kind]++
	}
}

func (t *turn) Test() (fabric.Status, error) {
	begin := t.ready < len(t.links)
	for ; t.ready < len(t.links); t.ready++ {
		if l := t.links[t.ready]; l.in.offered[t.kind].Load() != l.turns[t.kind] {
			return fabric.Idle, nil
		}
	}
	status, err := t.mover.move(begin)
	if status == fabric.Done && err == nil {
		for _, l := range t.links {
			publish(&l.out.finished[t.kind], l.turns[t.kind])
		}
	}
	return status, err
}

func (t *turn) Awaited() int {
	if t.ready < len(t.links) {
		return t.links[t.ready].peer
	}
	return fabric.NoPeer
}

// hostMover copies into mapped windows.
type hostMover struct{ dst, src [][]byte }

func (m *hostMover) move(bool) (fabric.Status, error) {
	for i, src := range m.src {
		copy(m.dst[i], src)
	}
	return fabric.Done, nil
}

// gpuMover lets a GPU copy into imported memory.
type gpuMover struct{ task fabric.Task }

func (m gpuMover) move(begin bool) (fabric.Status, error) {
	if begin {
		return fabric.Moved, m.task.Start()
	}
	if done, err := m.task.Test(); !done || err != nil {
		return fabric.Idle, err
	}
	return fabric.Done, nil
}
