package tcp

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

// pipe lends a send buffer's pages to a socket, which spares the kernel
// allocating pages of its own and copying into them. It is empty between calls,
// so one serves all streams.
type pipe struct{ out, in, null int }

// newPipe returns nil where the user's allowance of pipe memory is spent, or
// the system calls are forbidden. Streams then copy, and their path says so.
func newPipe() *pipe {
	var fds [2]int
	if unix.Pipe2(fds[:], unix.O_CLOEXEC|unix.O_NONBLOCK) != nil {
		return nil
	}
	p := &pipe{out: fds[0], in: fds[1]}
	var err error
	if p.null, err = unix.Open("/dev/null", unix.O_WRONLY|unix.O_CLOEXEC, 0); err == nil {
		_, err = unix.FcntlInt(uintptr(p.in), unix.F_SETPIPE_SZ, writeSize)
	}
	if err == nil {
		if n, errno := p.send(p.null, []unix.Iovec{{Base: new(byte), Len: 1}}); n == 1 && errno == 0 {
			return p
		}
	}
	_ = p.close()
	return nil
}

// send is like a writev that does not block.
func (p *pipe) send(fd int, vector []unix.Iovec) (int, unix.Errno) {
	taken, _, errno := unix.RawSyscall6(unix.SYS_VMSPLICE, uintptr(p.in), uintptr(unsafe.Pointer(&vector[0])), uintptr(len(vector)), unix.SPLICE_F_NONBLOCK, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	sent, errno := p.pour(fd, int(taken))
	// What the socket had no room for is still in the buffer, and is lent again later.
	for left := int(taken) - sent; left > 0; {
		dropped, errno := p.pour(p.null, left)
		if errno != 0 && errno != unix.EINTR {
			return 0, unix.EIO
		}
		left -= dropped
	}
	return sent, errno
}

func (p *pipe) pour(fd, size int) (int, unix.Errno) {
	n, _, errno := unix.RawSyscall6(unix.SYS_SPLICE, uintptr(p.out), 0, uintptr(fd), 0, uintptr(size), unix.SPLICE_F_NONBLOCK)
	if errno != 0 {
		return 0, errno
	}
	return int(n), 0
}

func (p *pipe) close() error {
	return errors.Join(unix.Close(p.in), unix.Close(p.out), unix.Close(p.null))
}
