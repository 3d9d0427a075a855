package launch

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// lazyTimers is how late a child's timers may fire. Go's monitor thread
// otherwise naps for 20 µs at a time after every wake-up, which is a fifth of
// the cost of starting, and takes the processor from a timed thread.
const lazyTimers = 2 * time.Millisecond

// punctualTimers is the kernel's default, which a rank's own thread takes back.
const punctualTimers = 50 * time.Microsecond

// process is a child that cannot outlive this process.
type process struct {
	cmd    *exec.Cmd
	exited chan struct{} // closed once it is reaped and its output is read
}

// startProcess starts cmd in a process group of its own, which a terminal's
// Ctrl-C does not reach. It gets the signal when this process dies, and output
// is called with each line of its stderr, and of its stdout unless that is taken.
func startProcess(cmd *exec.Cmd, signal syscall.Signal, output func(line string)) (*process, error) {
	p := &process{cmd: cmd, exited: make(chan struct{})}
	lines := &lineWriter{emit: output}
	cmd.Stderr = lines
	if cmd.Stdout == nil {
		cmd.Stdout = lines
	}
	cmd.SysProcAttr = childAttributes(signal)
	cmd.WaitDelay = 300 * time.Millisecond // a grandchild, such as ssh's ControlMaster, may hold stderr
	started := make(chan error)
	go func() {
		// The signal is sent when the starting thread ends, so that thread is kept.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		setTimerSlack(lazyTimers)
		err := cmd.Start()
		setTimerSlack(0)
		if started <- err; err == nil {
			_ = cmd.Wait() // ending reads the outcome
			lines.flush()
			close(p.exited)
		}
	}()
	for frozen := false; ; {
		select {
		case err := <-started:
			if frozen && err == nil {
				err = errors.New("it was frozen as it started")
			}
			return p, err
		case <-time.After(time.Second):
			frozen = killFrozenFork() || frozen
		}
	}
}

// killFrozenFork ends a child that was stopped between fork and exec. Starting
// it would never return, and it has no heartbeat yet to be missed.
func killFrozenFork() (killed bool) {
	const forkedWithoutExec = 0x40 // PF_FORKNOEXEC
	all, _ := procfs.AllProcs()
	for _, p := range all {
		if s, err := p.Stat(); err == nil && s.PPID == os.Getpid() && s.State == "T" && s.Flags&forkedWithoutExec != 0 {
			killed = syscall.Kill(p.PID, syscall.SIGKILL) == nil || killed
		}
	}
	return killed
}

// kill ends the process and whatever it started, even if they are stopped.
func (p *process) kill() {
	select {
	case <-p.exited:
	default:
		_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL)
	}
}

// reap gives the process a while to exit by itself, and then kills it.
func (p *process) reap(patience time.Duration) {
	if !within(patience, p.exited) {
		p.kill()
		<-p.exited
	}
}

// ending says how a process that has exited did so.
func (p *process) ending() fault {
	status := p.cmd.ProcessState.Sys().(syscall.WaitStatus)
	if !status.Signaled() {
		return fault{What: fmt.Sprintf("exited with status %d", status.ExitStatus())}
	}
	signal := status.Signal()
	f := fault{What: "was killed by " + unix.SignalName(signal), Signalled: signal == syscall.SIGINT || signal == syscall.SIGTERM}
	if signal == syscall.SIGKILL {
		f.Why = "if nobody killed it, look in that host's dmesg for a lack of memory"
	}
	return f
}

// within reports whether done is closed before the time is up.
func within(limit time.Duration, done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}

// lineWriter cuts a stream into lines.
type lineWriter struct {
	emit    func(string)
	partial []byte
}

const longestLine = 64 << 10

func (w *lineWriter) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		w.partial = append(w.partial, piece...)
		if piece[len(piece)-1] == '\n' || len(w.partial) >= longestLine {
			w.flush()
		}
	}
	return len(p), nil
}

func (w *lineWriter) flush() {
	if len(w.partial) > 0 {
		w.emit(string(bytes.TrimRight(w.partial, "\r\n")))
		w.partial = w.partial[:0]
	}
}
