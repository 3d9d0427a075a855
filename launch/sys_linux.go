package launch

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func childAttributes(onParentDeath syscall.Signal) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: onParentDeath}
}

func socketPair() (ours, theirs *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	return os.NewFile(uintptr(fds[0]), "rank"), os.NewFile(uintptr(fds[1]), "agent"), nil
}

// letDescendantsRead lets a node's ranks copy from each other's memory where
// Yama allows only ancestors to. It fails, harmlessly, where there is no Yama.
func letDescendantsRead(ancestor int) {
	_ = unix.Prctl(unix.PR_SET_PTRACER, uintptr(ancestor), 0, 0, 0)
}

// setTimerSlack applies to the calling thread and whatever it starts. Zero
// restores what the thread began with.
func setTimerSlack(slack time.Duration) {
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(slack), 0, 0, 0)
}

// allowedCPUs returns the CPU set that the calling thread was given.
func allowedCPUs() ([]int, error) {
	var set unix.CPUSet
	if err := unix.SchedGetaffinity(0, &set); err != nil {
		return nil, os.NewSyscallError("sched_getaffinity", err)
	}
	var ids []int
	for id, count := 0, set.Count(); len(ids) < count; id++ {
		if set.IsSet(id) {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

func pinThread(cpus []int) error {
	var set unix.CPUSet
	for _, id := range cpus {
		set.Set(id)
	}
	return os.NewSyscallError("sched_setaffinity", unix.SchedSetaffinity(0, &set))
}

// processorClock returns a function, for use on any thread, that reads the
// processor time of the calling thread and of the whole process.
func processorClock() func() (thread, process time.Duration) {
	const perThreadSchedulerClock = 6 // as pthread_getcpuclockid makes them
	threadClock := int32(^unix.Gettid()<<3 | perThreadSchedulerClock)
	return func() (time.Duration, time.Duration) {
		var thread, process unix.Timespec
		if unix.ClockGettime(threadClock, &thread) != nil || unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &process) != nil {
			return time.Duration(time.Now().UnixNano()), 0 // a thread that cannot be seen counts as running
		}
		return time.Duration(thread.Nano()), time.Duration(process.Nano())
	}
}
