package tcp

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

// piecesPerCall stays under Linux's limit of 1024.
const piecesPerCall = 256

var errClosed = errors.New("it closed the connection")

// stream is a batch's messages to or from one peer.
type stream struct {
	key     socketKey
	fd      int
	sending bool
	pieces  [][]byte
	vector  []unix.Iovec

	piece, offset int // the first byte that has not moved
}

// move makes one system call, which never blocks.
func (s *stream) move() (moved bool, err error) {
	n, errno := s.call()
	switch {
	case errno == unix.EAGAIN || errno == unix.EINTR:
		return false, nil
	case errno != 0:
		return false, errno
	case n == 0:
		return false, errClosed
	}
	for s.offset += n; s.piece < len(s.pieces) && s.offset >= len(s.pieces[s.piece]); s.piece++ {
		s.offset -= len(s.pieces[s.piece])
	}
	return true, nil
}

func (s *stream) call() (int, unix.Errno) {
	one, many, room := uintptr(unix.SYS_RECVFROM), uintptr(unix.SYS_RECVMSG), readSize
	if s.sending {
		one, many, room = unix.SYS_SENDTO, unix.SYS_SENDMSG, writeSize
	}
	count := 0
	for offset := s.offset; count < len(s.vector) && s.piece+count < len(s.pieces) && room > 0; count, offset = count+1, 0 {
		rest := s.pieces[s.piece+count][offset:]
		size := min(len(rest), room)
		s.vector[count].Base = &rest[0]
		s.vector[count].SetLen(size)
		room -= size
	}
	if count == 1 { // spares the kernel reading a header and a vector
		n, _, errno := unix.RawSyscall6(one, uintptr(s.fd), uintptr(unsafe.Pointer(s.vector[0].Base)), uintptr(s.vector[0].Len), unix.MSG_NOSIGNAL, 0, 0)
		return int(n), errno
	}
	header := unix.Msghdr{Iov: &s.vector[0]}
	header.SetIovlen(count)
	n, _, errno := unix.RawSyscall(many, uintptr(s.fd), uintptr(unsafe.Pointer(&header)), unix.MSG_NOSIGNAL)
	return int(n), errno
}
