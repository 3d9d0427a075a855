package tcp

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/halometer/halometer/fabric"
)

func knob(name string, d int) int {
	if v, err := strconv.Atoi(os.Getenv("K_" + name)); err == nil {
		return v
	}
	return d
}

var (
	bulkFrom  = int64(knob("BULK", 64<<10))
	writeSize = knob("WRITE", 256<<10)
	readSize  = knob("READ", 1<<20)
	pollSmall = knob("POLLSMALL", 0)
)

func tune(key socketKey, fd int) {
	if n := knob("SNDBUF", 0); n > 0 {
		_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_SNDBUF, n)
	}
	if n := knob("RCVBUF", 0); n > 0 {
		_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, n)
	}
	if n := knob("LOWAT", 0); n > 0 {
		_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, n)
	}
	if cc := os.Getenv("K_CC"); cc != "" {
		_ = unix.SetsockoptString(fd, unix.IPPROTO_TCP, unix.TCP_CONGESTION, cc)
	}
}

// batch is a stream for each peer and direction, sends first.
type batch struct {
	streams []stream
	polls   []unix.PollFd // one for each stream; negative once it is done
	left    int
	payload bool
}

func (t *tcp) Prepare(sends, recvs []fabric.Message) (fabric.Batch, error) {
	b := &batch{}
	for _, m := range slices.Concat(sends, recvs) {
		if m.Span.OnDevice() {
			return nil, errors.New("a GPU buffer was given to a fabric that was opened without a GPU")
		}
		b.payload = b.payload || m.Span.Size > 0
	}
	var out, in []stream
	for _, traffic := range fabric.ByPeer(sends, recvs) {
		out = t.appendStream(out, traffic.Peer, traffic.Sends, true)
		in = t.appendStream(in, traffic.Peer, traffic.Recvs, false)
	}
	b.streams = slices.Concat(out, in)
	b.polls = make([]unix.PollFd, len(b.streams))

	// Dialling needs nothing of the peer's thread, so all of it comes before
	// any accepting, and no circle of ranks waits for each other.
	for _, dialling := range []bool{true, false} {
		for i := range b.streams {
			s := &b.streams[i]
			if t.boot.Rank() < s.key.peer != dialling {
				continue
			}
			var err error
			if s.fd, err = t.socket(s.key); err != nil {
				return nil, err
			}
		}
	}
	return b, nil
}

func (t *tcp) appendStream(streams []stream, peer int, spans []fabric.Span, sending bool) []stream {
	if len(spans) == 0 {
		return streams
	}
	s := stream{key: socketKey{peer, shared}, sending: sending}
	var total int64
	for _, span := range spans {
		piece := span.Bytes()
		if span.Size == 0 {
			piece = make([]byte, 1)
		}
		s.pieces = append(s.pieces, piece)
		total += span.Size
	}
	if total >= bulkFrom {
		s.key.lane = downward
		if t.boot.Rank() < peer == sending {
			s.key.lane = upward
		}
	}
	s.vector = make([]unix.Iovec, min(len(spans), piecesPerCall))
	return append(streams, s)
}

func (b *batch) Start() error {
	b.left = len(b.streams)
	for i := range b.streams {
		s := &b.streams[i]
		s.piece, s.offset = 0, 0
		b.polls[i] = unix.PollFd{Fd: int32(s.fd), Events: unix.POLLIN}
		if s.sending {
			b.polls[i].Events = unix.POLLOUT
			if _, err := b.step(i); err != nil {
				return err
			}
		}
	}
	return nil
}

// Test asks poll before it reads or writes. Polling takes no socket lock,
// whereas a read that finds nothing holds up the packet that it waits for.
func (b *batch) Test() (fabric.Status, error) {
	if b.left == 0 {
		return fabric.Done, nil
	}
	if b.left == 1 && pollSmall == 0 && b.streams[len(b.streams)-1].key.lane == shared {
		for i := range b.polls {
			b.polls[i].Revents = 0
			if b.polls[i].Fd >= 0 {
				b.polls[i].Revents = 1
			}
		}
	} else {
		var now unix.Timespec
		ready, _, errno := unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&b.polls[0])), uintptr(len(b.polls)), uintptr(unsafe.Pointer(&now)), 0, 0, 0)
		if errno != 0 && errno != unix.EINTR {
			return fabric.Idle, os.NewSyscallError("ppoll", errno)
		}
		if errno != 0 || ready == 0 {
			return fabric.Idle, nil
		}
	}
	status := fabric.Idle
	for i := range b.polls {
		if b.polls[i].Revents == 0 {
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

func (b *batch) step(i int) (moved bool, err error) {
	s := &b.streams[i]
	if moved, err = s.move(); err != nil {
		return false, &fabric.PeerError{Peer: s.key.peer, Err: err}
	}
	if s.piece == len(s.pieces) {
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

func (b *batch) Paths() []string {
	if !b.payload {
		return nil
	}
	return []string{"tcp"}
}

func (b *batch) Close() error { return nil }
