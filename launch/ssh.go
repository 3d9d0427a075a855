package launch

import (
	"fmt"
	"math"
	"os/exec"
	"slices"
	"strings"
	"time"
)

const (
	fanOut          = 16 // hosts that one agent starts itself
	concurrentDials = 32

	// Where hosts cannot reach each other, finding that out should be cheap.
	connectFromRoot   = 10 * time.Second
	connectFromBranch = 3 * time.Second
)

// reach starts agents on hosts: on up to fanOut of them itself, and through
// those on the rest.
func (a *agent) reach(hosts []site) {
	for _, group := range split(hosts, fanOut) {
		a.tasks.Go(func() { a.reachGroup(group) })
	}
}

// split cuts a list into at most n even parts.
func split[T any](all []T, n int) [][]T {
	parts := make([][]T, min(n, len(all)))
	for i := range parts {
		parts[i] = all[i*len(all)/len(parts) : (i+1)*len(all)/len(parts)]
	}
	return parts
}

func (a *agent) reachGroup(group []site) {
	head := group[0]
	s, err := a.login(head)
	switch {
	case err == nil:
		w := &ward{link: newLink(duplex{s.reader, s.stdin, s.hangUp}), slot: head.Slot, process: s.process}
		a.adopt(w, start{Terms: a.terms, Site: head, Below: group[1:]})
	case a.root:
		a.report(head.Slot, fault{Site: true, What: "could not be started over ssh", Why: err.Error() + sshAdvice(head.Name, err)})
	default:
		a.up(message{Unreached: &group}) // the front end may have a key or a route that this host lacks
	}
}

func (a *agent) login(host site) (*shell, error) {
	select {
	case a.dials <- struct{}{}:
		defer func() { <-a.dials }()
	case <-a.ctx.Done():
		return nil, errJobEnded
	}
	connect := connectFromBranch
	if a.root {
		connect = connectFromRoot
	}
	args := append(slices.Clone(a.terms.SSH[1:]), "-T", "-o", "BatchMode=yes",
		"-o", fmt.Sprintf("ConnectTimeout=%.0f", math.Ceil(min(connect, a.terms.Timeout).Seconds())),
		host.Name, "exec sh -c '"+script+"'")
	for attempt := 1; ; attempt++ {
		s, err := startAgents(a.ctx, exec.Command(a.terms.SSH[0], args...), 1, a.terms.Timeout+graceToStart, a.output(host.Slot))
		// A jump host turns connections away at random when many arrive at once.
		if err == nil || attempt == 4 || !strings.Contains(err.Error(), "exchange_identification") {
			return s, err
		}
		within(time.Duration(attempt)*200*time.Millisecond, a.ctx.Done())
	}
}

func sshAdvice(host string, err error) string {
	switch said := err.Error(); {
	case strings.Contains(said, "Permission denied (") || strings.Contains(said, "Host key verification"):
		return fmt.Sprintf(" (\"ssh %s true\" must work without a prompt)", host)
	case strings.Contains(said, "GLIBC_"):
		return " (build on the oldest host, or with CGO_ENABLED=0)"
	}
	return ""
}
