package launch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// duplex joins the two pipes of a child, or of this process.
type duplex struct {
	io.Reader
	io.Writer
	close func()
}

func (d duplex) Close() error {
	d.close()
	return nil
}

// serveHost is the life of an agent that ssh or srun started.
func serveHost() error {
	setProcessName("halometer-agent")
	if os.Args[0] == sentPath {
		syscall.CloseOnExec(sentDescriptor)
	}
	os.Args[0] = os.Getenv(nameVariable) // what its ranks are called
	// With its parent gone, an agent must still live to end its ranks.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	fmt.Println(marker + sayReady)

	parent := newLink(duplex{os.Stdin, os.Stdout, func() {}})
	first, err := parent.receive()
	if err == nil && first.Invite != nil {
		me := site{Name: os.Getenv("SLURMD_NODENAME")}
		if parent, first, err = answer(ctx, *first.Invite, me); err != nil {
			return fmt.Errorf("%s cannot reach the front end: %w", me.Name, err)
		}
	}
	if err == nil && first.Start != nil {
		_ = os.Chdir(first.Start.Terms.Dir) // hosts need not share it
		_ = serveBranch(ctx, parent, *first.Start)
	}
	return nil // the front end does the telling
}

var (
	errParentGone   = errors.New("went away")
	errParentSilent = errors.New("has stopped answering: its link is cut, or it is frozen or down")
)

// serveBranch runs an agent below the root until the job ends. It returns an
// error if the end did not come from the coordinator.
func serveBranch(ctx context.Context, parent *link, orders start) error {
	a := newAgent(orders.Terms, parent.post)
	a.guard = true
	a.reach(orders.Below)
	a.host(orders.Site, true)

	inbox := newQueue[*message]()
	go func() {
		defer inbox.push(nil)
		for {
			m, err := parent.receive()
			if err != nil {
				return
			}
			inbox.push(&m)
		}
	}()
	failed, err := a.obey(ctx, parent, inbox)
	a.stop(failed)
	if err == nil {
		within(goneAfterFailure, parent.writer.idle())
	}
	parent.close()
	return err
}

// obey passes orders down until there is a reason to stop. A nil order is the parent's end.
func (a *agent) obey(ctx context.Context, parent *link, inbox *queue[*message]) (failed bool, err error) {
	ticker := time.NewTicker(a.terms.beat())
	defer ticker.Stop()
	for signalled := ctx.Done(); ; {
		select {
		case <-signalled:
			signalled = nil
			a.report(a.slot, fault{Site: true, Signalled: true, What: "was told to stop", Why: context.Cause(ctx).Error()})
		case <-ticker.C:
			parent.heartbeat()
			a.beat()
			if parent.silentFor(a.terms.beats(graceForParent)) {
				return true, errParentSilent
			}
		case <-inbox.filled:
			for _, m := range inbox.take() {
				if m == nil {
					return true, errParentGone
				}
				if m.End != nil {
					return m.End.Failed, nil
				}
				a.down(*m)
			}
		}
	}
}
