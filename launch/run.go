package launch

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Run runs a job, and returns when no rank is left. It returns nil if every
// rank's [Program.Run] did. Otherwise the error is [ErrInterrupted], an
// [*InputError], a callback's own, a [*fabric.AgreedError] that the ranks
// returned, or a [*Failure].
//
// Run handles SIGINT, SIGTERM and SIGHUP while ranks are alive. In a process that is
// not the front end it ignores job, and returns nil whenever the front end
// can report the outcome.
func (p *Placement) Run(ctx context.Context, job Job) error {
	if runtime.GOOS != "linux" {
		return errors.New("ranks run only on Linux")
	}
	if os.Getenv(roleVariable) != "" {
		return errors.New("launch.Main must be called first in main") // or every rank would launch a job
	}
	p.ran = true
	signals := []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(ctx, signals...)
	defer stop()
	if !p.FrontEnd {
		return p.follow(ctx)
	}
	t, err := p.terms(job.Spec)
	if err != nil {
		return err
	}
	c := newCoordinator(p, t, job)
	if err = p.start(c.root); err == nil {
		err = c.supervise(ctx)
	}
	c.root.stop(err != nil)
	p.leave(c.root.abandoned)
	stop() // a callback that blocks for ever yields to the next signal
	return c.finish(err)
}

// Close lets an outside launcher's other processes go, if the front end has
// not called Run and never will. Without it they wait for the timeout.
func (p *Placement) Close() {
	if p.ran || !p.Outside || !p.FrontEnd {
		return
	}
	p.ran = true
	t, err := p.terms(nil)
	if err != nil {
		return
	}
	a := newAgent(t, func(message) {})
	timer := time.AfterFunc(graceToStart, a.cancel)
	defer timer.Stop()
	idle := slices.Clone(p.sites[1:])
	for i := range idle {
		idle[i].Ranks = 0
	}
	_ = p.gather(a, idle) // they time out by themselves
	a.stop(true)
	p.leave(false)
}

func (p *Placement) terms(spec []byte) (terms, error) {
	t := terms{Spec: spec, Token: []byte(rand.Text()), Timeout: p.config.Timeout, Env: p.env, Front: thisHost(), Networked: len(p.sites) > 1}
	t.Dir, _ = os.Getwd() // without one, ranks stay where they start
	switch {
	case p.Outside:
		t.Outside, t.Networked = true, !p.outside.oneHost()
		if fixedPort(p.board) != "" {
			t.Token = []byte(os.Getenv(tokenVariable))
		}
	case p.Launcher == launcherSSH:
		t.Env = append(forwarded(), t.Env...)
		t.SSH = []string{p.config.SSH}
		if _, err := exec.LookPath(p.config.SSH); err != nil { // unless it is a path with a space in it
			t.SSH = strings.Fields(cmp.Or(strings.TrimSpace(p.config.SSH), "ssh"))
		}
		if _, err := exec.LookPath(t.SSH[0]); err != nil {
			return t, badInput("other hosts are reached by ssh: %v; install it, or name a command with --ssh", err)
		}
	}
	return t, nil
}

func fixedPort(board noticeboard) string {
	fixed, _ := board.(fixedBoard)
	return fixed.port
}

// start sets the root agent to work. What goes wrong later reaches the coordinator as a fault.
func (p *Placement) start(root *agent) error {
	inBackground := func(work func() error) {
		root.tasks.Go(func() {
			if err := work(); err != nil {
				root.report(noSlot, fault{What: err.Error()})
			}
		})
	}
	withNICs := root.terms.Networked || p.config.Interface != ""
	switch {
	case p.Outside:
		root.guard = true
		root.host(p.sites[0], withNICs)
		inBackground(func() error { return p.gather(root, p.sites[1:]) })
	case p.Launcher == launcherSlurm:
		listener, invitation, err := invite(root.terms, root.terms.Networked || !isThisHost(p.Hosts[0]), "")
		if err != nil {
			return err
		}
		inBackground(func() error {
			defer listener.Close()
			err := root.reachBySrun(p.sites, invitation)
			if err == nil {
				root.admit(listener, p.sites)
			}
			return err
		})
	default:
		here := slices.IndexFunc(p.sites, func(s site) bool { return isThisHost(s.Name) })
		if here < 0 {
			root.reach(p.sites)
			break
		}
		root.reach(slices.Concat(p.sites[:here], p.sites[here+1:]))
		root.host(p.sites[here], withNICs)
	}
	return nil
}

// gather invites an outside launcher's other processes, and admits them.
func (p *Placement) gather(root *agent, others []site) error {
	if len(others) == 0 {
		return nil
	}
	listener, invitation, err := invite(root.terms, root.terms.Networked, fixedPort(p.board))
	if err != nil {
		return err
	}
	defer listener.Close()
	ctx, cancel := context.WithTimeout(root.ctx, root.terms.Timeout+graceToStart)
	defer cancel()
	if err := p.board.post(ctx, invitation); err != nil {
		return fmt.Errorf("%s's ranks cannot meet: %w", p.Launcher, err)
	}
	defer p.board.clear()
	root.admit(listener, others)
	return nil
}
