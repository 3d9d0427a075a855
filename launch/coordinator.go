package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

// noSlot marks a message about no rank in particular.
const noSlot = -1

// How long a doubtful verdict waits for the real cause to be reported.
const (
	waitForCulprit = time.Second
	waitForSignal  = 300 * time.Millisecond
)

// coordinator hears every agent and rank, and decides how the job ends.
// All its methods run on the goroutine that called Run.
type coordinator struct {
	placement *Placement
	terms     terms
	job       Job
	root      *agent
	inbox     *queue[message]

	seats                  []seat // by slot
	hellos, readies, dones int
	nodes                  []*node
	slots                  []int   // by rank
	addresses              *survey // before the start
	inquest                *survey // after a hang
	started                bool

	suspicion error // the verdict, unless a better one comes before doubtEnds
	doubtEnds <-chan time.Time

	// The caller's callbacks and stderr may block, and must not delay a verdict.
	callbacks, printer *worker
	callbackErr        error // belongs to callbacks
	callbackFailed     chan struct{}
}

// seat is what is known of one rank.
type seat struct {
	site   site
	host   string
	hello  *hello
	rank   int
	node   *node
	ready  *ready
	status status
	done   bool
}

func newCoordinator(p *Placement, t terms, job Job) *coordinator {
	c := &coordinator{
		placement: p, terms: t, job: job, inbox: newQueue[message](),
		callbacks: newWorker(), printer: newWorker(), callbackFailed: make(chan struct{}),
	}
	c.job.Stderr = cmp.Or[io.Writer](job.Stderr, os.Stderr)
	c.root = newAgent(t, c.inbox.push)
	c.root.root = true
	for _, s := range p.sites {
		for range s.Ranks {
			c.seats = append(c.seats, seat{site: s, host: s.Name, rank: len(c.seats)})
		}
	}
	return c
}

// supervise returns when the job's outcome is known.
func (c *coordinator) supervise(ctx context.Context) error {
	ticker := time.NewTicker(c.terms.beat())
	defer ticker.Stop()
	for c.dones < len(c.seats) {
		var err error
		select {
		case <-ctx.Done():
			// mpirun answers one process's death by signalling the rest.
			return cmp.Or(c.read(), ErrInterrupted)
		case <-c.callbackFailed:
			return c.callbackErr
		case <-c.doubtEnds:
			return c.suspicion
		case <-ticker.C:
			c.root.beat()
			err = c.checkForHang()
		case <-c.inbox.filled:
			err = c.read()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// read handles the messages that have come, and returns the first verdict.
func (c *coordinator) read() (verdict error) {
	for _, m := range c.inbox.take() {
		if !c.deliver(m) && verdict == nil {
			verdict = c.handle(m)
		}
	}
	return verdict
}

// finish delivers what came while the job was ending. It returns a callback's
// error, unless the job had failed already.
func (c *coordinator) finish(outcome error) error {
	for _, m := range c.inbox.take() {
		c.deliver(m)
	}
	for _, w := range []*worker{c.callbacks, c.printer} {
		<-w.idle()
		w.stop()
	}
	return cmp.Or(outcome, c.callbackErr)
}

func (c *coordinator) known(slot int) bool { return slot >= 0 && slot < len(c.seats) }

// deliver passes on a message that is for the caller, and reports whether it was.
func (c *coordinator) deliver(m message) bool {
	switch {
	case m.Emitted != nil && c.job.Receive != nil:
		c.callback(func() error { return c.job.Receive(m.Emitted.Data) })
	case m.Output != nil:
		line := *m.Output + "\n"
		if c.known(m.Slot) {
			line = fmt.Sprintf("[%s] %s", c.name(m.Slot), line)
		}
		c.printer.do(func() { _, _ = io.WriteString(c.job.Stderr, line) })
	}
	return m.Emitted != nil || m.Output != nil
}

func (c *coordinator) callback(call func() error) {
	c.callbacks.do(func() {
		if c.callbackErr != nil {
			return
		}
		if c.callbackErr = call(); c.callbackErr != nil {
			close(c.callbackFailed)
		}
	})
}

func (c *coordinator) handle(m message) error {
	if m.Fault != nil {
		return c.judge(m.Slot, *m.Fault)
	}
	if !c.known(m.Slot) {
		return errors.New("a control message names no rank of this job")
	}
	s := &c.seats[m.Slot]
	switch {
	case m.Status != nil:
		s.status = *m.Status
	case m.Unreached != nil:
		for _, host := range *m.Unreached {
			c.root.reach([]site{host})
		}
	case m.Hello != nil && s.hello == nil && s.site.Slot == m.Slot && len(m.Hello.CPUs) > 0:
		return c.greet(s.site, m.Hello)
	case m.Ready != nil && s.ready == nil && c.nodes != nil:
		s.ready = m.Ready
		c.readies++
		return c.startIfReady()
	case m.Probed != nil && c.inquest.pending():
		c.inquest.results[m.Slot] = m.Probed
	case m.Probed != nil && c.addresses.pending():
		c.addresses.results[m.Slot] = m.Probed
		return c.startIfReady()
	case m.Done != nil && !s.done:
		s.done = true
		c.dones++
	}
	return nil
}

// suspect holds a verdict back for a while. The first suspicion stands.
func (c *coordinator) suspect(verdict error, wait time.Duration) {
	if c.suspicion == nil {
		c.suspicion, c.doubtEnds = verdict, time.After(wait)
	}
}
