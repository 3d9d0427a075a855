package tcp

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/halometer/halometer/fabric"
)

const (
	// From bulkFrom bytes to one peer, a batch lends its pages instead of
	// copying them, which is worth the wait for a receipt.
	bulkFrom = 32 << 10

	// Bulk is cut into stripes of at least stripeFrom bytes, each with its own
	// connection, which fills the gaps that pacing leaves in the others.
	stripeFrom  = 256 << 10
	mostStripes = 4
)

func (t *tcp) Prepare(sends, recvs []fabric.Message) (fabric.Batch, error) {
	if slices.ContainsFunc(slices.Concat(sends, recvs), func(m fabric.Message) bool { return m.Span.OnDevice() }) {
		return nil, errors.New("a GPU buffer was given to a fabric that was opened without a GPU")
	}
	var out, in []stream
	for _, traffic := range fabric.ByPeer(sends, recvs) {
		out = append(out, t.streams(traffic.Peer, traffic.Sends, true)...)
		in = append(in, t.streams(traffic.Peer, traffic.Recvs, false)...)
	}
	for i := range out {
		if out[i].bulk() {
			out[i].pipe = t.pipe
		}
	}
	b := &batch{streams: slices.Concat(out, in), polls: make([]unix.PollFd, len(out)+len(in))}
	for _, s := range b.streams {
		if path := s.path(); path != "" && !slices.Contains(b.paths, path) {
			b.paths = append(b.paths, path)
		}
	}
	if err := t.connect(b.streams); err != nil {
		return nil, err
	}
	return b, nil
}

// streams returns those that carry some messages to or from a peer. Both ends
// derive them from the sizes alone.
func (t *tcp) streams(peer int, spans []fabric.Span, sending bool) []stream {
	var pieces [][]byte
	total, payload := 0, false
	for _, span := range spans {
		piece := span.Bytes()
		if payload = payload || span.Size > 0; span.Size == 0 {
			piece = make([]byte, 1)
		}
		pieces, total = append(pieces, piece), total+len(piece)
	}
	newStream := func(l lane, pieces [][]byte) stream {
		return stream{key: socketKey{peer, l}, sending: sending, payload: payload, pieces: pieces, vector: make([]unix.Iovec, min(len(pieces), piecesPerCall))}
	}
	switch {
	case total == 0:
		return nil
	case total < bulkFrom:
		return []stream{newStream(shared, pieces)}
	}
	streams := make([]stream, min(max(total/stripeFrom, 1), mostStripes))
	for i := range streams {
		var stripe [][]byte
		size := total / (len(streams) - i)
		stripe, pieces = cut(pieces, size)
		total -= size
		receipt := make([]byte, 1)
		streams[i] = newStream(bulkLane(i, t.boot.Rank() < peer == sending), append(stripe, receipt))
	}
	return streams
}

// cut returns the first size bytes of pieces, and the rest.
func cut(pieces [][]byte, size int) (head, rest [][]byte) {
	for size > 0 {
		n := min(size, len(pieces[0]))
		head, size = append(head, pieces[0][:n]), size-n
		if pieces[0] = pieces[0][n:]; len(pieces[0]) == 0 {
			pieces = pieces[1:]
		}
	}
	return head, pieces
}

// connect dials before it accepts. Dialling needs nothing of the peer's
// thread, so no circle of ranks waits for each other.
func (t *tcp) connect(streams []stream) (err error) {
	for _, dialling := range []bool{true, false} {
		for i := range streams {
			if s := &streams[i]; err == nil && t.boot.Rank() < s.key.peer == dialling {
				s.fd, err = t.socket(s.key)
			}
		}
	}
	return err
}
