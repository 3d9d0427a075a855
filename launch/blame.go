package launch

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/halometer/halometer/fabric"
)

// inquestLimit is how long a host gets to answer a probe after a hang.
const inquestLimit = time.Second

// name returns "rank 2 on b".
func (c *coordinator) name(slot int) string {
	s := c.seats[slot]
	if s.host == "" {
		return fmt.Sprintf("%s's rank %d", c.placement.Launcher, slot)
	}
	name := fmt.Sprintf("rank %d on %s", s.rank, s.host)
	if c.placement.Outside && s.rank != slot {
		name += fmt.Sprintf(" (%s's rank %d)", c.placement.Launcher, slot)
	}
	return name
}

// groupName names consecutive ranks of one host, from the one in slot.
func (c *coordinator) groupName(slot, ranks int) string {
	if ranks == 1 {
		return c.name(slot)
	}
	s := c.seats[slot]
	return fmt.Sprintf("host %s (rank %d to rank %d)", s.host, s.rank, s.rank+ranks-1)
}

func (c *coordinator) nodeName(n *node) string { return c.groupName(n.slots[0], len(n.slots)) }

// while returns " while" and what a rank was doing, if it had begun.
func (c *coordinator) while(slot int) string {
	if c.seats[slot].hello == nil {
		return ""
	}
	return " while " + cmp.Or(c.seats[slot].status.Phase, "starting")
}

func (c *coordinator) failure(slot int, text string) error {
	return &Failure{Rank: c.seats[slot].rank, Host: c.seats[slot].host, Message: text}
}

// slotOf returns the slot of a rank that another one named.
func (c *coordinator) slotOf(rank int) (int, bool) {
	if rank < 0 || rank >= len(c.slots) {
		return noSlot, false
	}
	return c.slots[rank], true
}

// judge returns the verdict on a fault, or nil where a better one may follow.
func (c *coordinator) judge(slot int, f fault) error {
	verdict := c.accuse(slot, f)
	switch {
	case f.Agreed != nil && slot != 0: // rank 0 may have more to emit first
		c.suspect(verdict, c.terms.Timeout)
	case f.Peer != nil:
		// A witness closes its own links as it gives up, and is accused in turn.
		var accused *Failure
		if errors.As(c.suspicion, &accused) && c.known(slot) && accused.Rank == c.seats[slot].rank {
			c.suspicion = verdict
		}
		c.suspect(verdict, waitForCulprit)
	case f.Signalled:
		c.suspicion = nil // a witness saw only the consequence
		c.suspect(verdict, waitForSignal)
	default:
		return verdict
	}
	return nil
}

func (c *coordinator) accuse(slot int, f fault) error {
	if !c.known(slot) {
		return &Failure{Rank: fabric.NoPeer, Message: f.What}
	}
	if f.Agreed != nil {
		return &agreedFailure{f.Why, f.Agreed}
	}
	if f.Peer != nil {
		if culprit, ok := c.slotOf(*f.Peer); ok {
			return c.failure(culprit, fmt.Sprintf("%s was lost%s: %s (as seen from %s)", c.name(culprit), c.while(culprit), f.Why, c.seats[slot].host))
		}
	}
	subject := c.name(slot)
	if f.Site {
		subject = c.groupName(slot, c.seats[slot].site.Ranks)
	}
	text := subject + " " + f.What + c.while(slot)
	if f.Why != "" {
		text += ": " + f.Why
	}
	return c.failure(slot, text)
}

// agreedFailure is a rank's error that wrapped an AgreedError.
type agreedFailure struct {
	text   string
	agreed *fabric.AgreedError
}

func (e *agreedFailure) Error() string { return e.text }
func (e *agreedFailure) Unwrap() error { return e.agreed }

// checkForHang ends a job in which no rank has moved for the timeout. Between
// hosts it first finds out whether the network still carries anything.
func (c *coordinator) checkForHang() error {
	moving := slices.ContainsFunc(c.seats, func(s seat) bool { return !s.status.Stuck && !s.done })
	switch {
	case moving:
		if !c.inquest.pending() {
			c.inquest = nil
		}
		return nil
	case c.suspicion != nil || c.nodes == nil || c.addresses.pending() || c.inquest.pending():
		return nil
	case len(c.nodes) == 1 || !c.started:
		return c.blameWaits()
	case c.inquest == nil:
		var order *probeOrder
		c.inquest, order = newSurvey(c.awaitedPaths(), inquestLimit)
		c.root.down(message{Probe: order})
		return nil
	}
	if broken := c.inquest.broken(); len(broken) > 0 {
		return c.blameNetwork(broken)
	}
	return c.blameWaits()
}

// awaitedPaths adds, to the usual sample, the paths on which ranks are waiting.
func (c *coordinator) awaitedPaths() []path {
	paths := samplePaths(c.nodes)
	listed := map[path]bool{}
	for _, p := range paths {
		listed[p] = true
	}
	for slot, s := range c.seats {
		if other, ok := c.awaitedBy(slot); ok {
			if p := (path{s.node, c.seats[other].node}); p.from != p.to && !listed[p] {
				paths, listed[p] = append(paths, p), true
			}
		}
	}
	return paths
}

func (c *coordinator) awaitedBy(slot int) (int, bool) {
	if c.seats[slot].done {
		return noSlot, false
	}
	return c.slotOf(c.seats[slot].status.Awaited)
}

func (c *coordinator) blameNetwork(broken []path) error {
	stillFor := fmt.Sprintf("nothing has moved for %v", c.terms.Timeout)
	cutOff := func(n *node, why string) error {
		return c.failure(n.slots[0], fmt.Sprintf("%s was cut off%s: %s, and %s", c.nodeName(n), c.while(n.slots[0]), why, stillFor))
	}
	for _, n := range c.nodes {
		for _, card := range n.nics {
			now := c.inquest.results[n.slots[0]]
			if now != nil && !slices.ContainsFunc(now.NICs, func(n nic) bool { return n.Name == card.Name && n.Carrier }) {
				return cutOff(n, "its link on "+card.Name+" is down")
			}
		}
	}
	p := worstPath(broken)
	if ends := brokenEnds(broken); ends[p.to] > ends[p.from] {
		return cutOff(p.to, "other hosts cannot reach its link on "+listOf(p.to.nics))
	}
	return c.failure(p.to.slots[0], fmt.Sprintf("the link between %s and %s was cut%s: %s",
		c.nodeName(p.from), c.nodeName(p.to), c.while(p.to.slots[0]), stillFor))
}

// blameWaits follows who waits for whom, to a rank that waits for nobody or
// to a circle.
func (c *coordinator) blameWaits() error {
	slot := slices.IndexFunc(c.seats, func(s seat) bool { return !s.done && s.status.Awaited != fabric.NoPeer })
	if slot < 0 {
		slot = slices.IndexFunc(c.seats, func(s seat) bool { return s.ready == nil || c.started && !s.done })
	}
	slot = max(slot, 0)
	for seen := map[int]bool{}; ; {
		next, waits := c.awaitedBy(slot)
		switch {
		case c.seats[slot].done:
			return c.failure(slot, fmt.Sprintf("%s finished early, and others have waited %v for it", c.name(slot), c.terms.Timeout))
		case !waits:
			return c.failure(slot, fmt.Sprintf("%s has been stuck for %v%s, and waits for no other rank", c.name(slot), c.terms.Timeout, c.while(slot)))
		case seen[slot]:
			return c.failure(slot, fmt.Sprintf("nothing has moved for %v%s: %s waits for %s, which is waiting too; all hosts answer, so suspect the transport between them",
				c.terms.Timeout, c.while(slot), c.name(slot), c.name(next)))
		}
		seen[slot], slot = true, next
	}
}
