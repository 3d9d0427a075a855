package tcp

import (
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/halometer/halometer/fabric"
)

// batch is a stream for each peer and direction, sends first.
type batch struct {
	streams []stream
	polls   []unix.PollFd // one for each stream; negative once it is done
	left    int
	paths   []string
}

func (b *batch) Start() error {
	b.left = len(b.streams)
	for i := range b.streams {
		s := &b.streams[i]
		s.piece, s.offset = 0, 0
		b.polls[i] = unix.PollFd{Fd: int32(s.fd), Events: s.events()}
		if s.sending {
			if _, err := b.step(i); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *batch) Test() (fabric.Status, error) {
	if b.left == 0 {
		return fabric.Done, nil
	}
	// Polling takes no socket lock, whereas a read that finds nothing holds up
	// the packets that it waits for. Only a lone small message is quicker without.
	lone := b.left == 1 && !b.streams[len(b.streams)-1].bulk()
	if !lone {
		if ready, err := b.poll(); !ready {
			return fabric.Idle, err
		}
	}
	status := fabric.Idle
	for i := range b.polls {
		if p := b.polls[i]; p.Fd < 0 || !lone && p.Revents == 0 {
			continue
		}
		moved, err := b.step(i)
		if err != nil {
			return fabric.Idle, err
		}
		if moved {
			status = fabric.Moved
		}
	}
	if b.left == 0 {
		return fabric.Done, nil
	}
	return status, nil
}

func (b *batch) poll() (ready bool, err error) {
	var now unix.Timespec
	n, _, errno := unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&b.polls[0])), uintptr(len(b.polls)), uintptr(unsafe.Pointer(&now)), 0, 0, 0)
	if errno != 0 && errno != unix.EINTR {
		return false, os.NewSyscallError("ppoll", errno)
	}
	return errno == 0 && n > 0, nil
}

func (b *batch) step(i int) (moved bool, err error) {
	s := &b.streams[i]
	if moved, err = s.move(); err != nil {
		return false, &fabric.PeerError{Peer: s.key.peer, Err: err}
	}
	if b.polls[i].Events = s.events(); s.piece == len(s.pieces) {
		b.polls[i].Fd = -1
		b.left--
	}
	return moved, nil
}

func (b *batch) Awaited() int {
	for i, p := range slices.Backward(b.polls) {
		if p.Fd >= 0 {
			return b.streams[i].key.peer
		}
	}
	return fabric.NoPeer
}

func (b *batch) Paths() []string { return b.paths }

func (b *batch) Close() error { return nil }
