package fabric

import (
	"time"

	"golang.org/x/sys/unix"
)

func yield() { _, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }

// sleep bypasses Go's timers, which round a short sleep up to a millisecond.
// A signal may cut it short, which costs only one more poll.
func sleep(d time.Duration) {
	ts := unix.NsecToTimespec(int64(d))
	_ = unix.Nanosleep(&ts, nil)
}
