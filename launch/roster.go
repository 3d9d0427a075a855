package launch

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/halometer/halometer/fabric"
)

// probeLimit is how long an address gets to answer, unless the timeout is shorter.
const probeLimit = 5 * time.Second

var loopback = nic{Name: "lo", Prefix: netip.PrefixFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), 8)}

// node is the ranks that can share memory.
type node struct {
	name  string
	hello *hello
	slots []int
	nics  []nic // those still in the running
}

// greet notes an agent's host, and seats the ranks once all have said hello.
func (c *coordinator) greet(s site, h *hello) error {
	for slot := s.Slot; slot < s.Slot+s.Ranks; slot++ {
		c.seats[slot].hello, c.seats[slot].host = h, cmp.Or(s.Name, h.Hostname)
	}
	if c.hellos++; c.hellos < len(c.placement.sites) {
		return nil
	}
	seats := c.seat()
	allowed, err := parseNICFilter(c.placement.config.Interface)
	for _, n := range c.nodes {
		if err == nil {
			n.nics, err = allowed.apply(n.name, n.hello.NICs)
		}
	}
	if err != nil {
		return err
	}
	c.root.down(message{Seating: seats})
	if len(c.nodes) == 1 {
		c.nodes[0].nics = []nic{loopback}
		return nil
	}
	dropAmbiguous(c.nodes)
	var order *probeOrder
	c.addresses, order = newSurvey(samplePaths(c.nodes), min(probeLimit, c.terms.Timeout))
	c.root.down(message{Probe: order})
	return nil
}

// seat groups the slots into nodes, and numbers the ranks node by node.
// Containers on one kernel differ in host name or network namespace.
func (c *coordinator) seat() *seating {
	type identity struct{ hostname, boot, netNS string }
	found := map[identity]*node{}
	for slot := range c.seats {
		s := &c.seats[slot]
		id := identity{s.hello.Hostname, s.hello.Boot, s.hello.NetNS}
		if found[id] == nil {
			found[id] = &node{name: s.host, hello: s.hello}
			c.nodes = append(c.nodes, found[id])
		}
		s.node, s.host = found[id], found[id].name
		s.node.slots = append(s.node.slots, slot)
	}
	seats := &seating{Ranks: make([]int, len(c.seats))}
	for index, n := range c.nodes {
		for _, slot := range n.slots {
			c.seats[slot].rank, seats.Ranks[slot] = len(c.slots), len(c.slots)
			c.slots = append(c.slots, slot)
			seats.Nodes = append(seats.Nodes, index)
		}
	}
	return seats
}

// startIfReady sends the roster once every rank and every probe has reported.
func (c *coordinator) startIfReady() error {
	if c.readies < len(c.seats) || c.addresses.pending() {
		return nil
	}
	if err := c.keepReachable(); err != nil {
		return err
	}
	members := c.members()
	c.started = true
	if c.job.Started != nil {
		c.callback(func() error { return c.job.Started(members) })
	}
	c.root.down(message{Roster: &roster{Members: members, Port: c.seats[0].ready.Port}})
	return nil
}

// keepReachable leaves each node the addresses that all its probers reached.
func (c *coordinator) keepReachable() error {
	if c.addresses == nil {
		return nil
	}
	if broken := c.addresses.broken(); len(broken) > 0 {
		return c.unreachable(worstPath(broken))
	}
	for _, p := range c.addresses.paths {
		if p.to.nics = c.addresses.reached(p); len(p.to.nics) == 0 {
			return c.unreachable(p)
		}
	}
	return nil
}

func (c *coordinator) unreachable(p path) error {
	remedy := "check routes and firewalls, or choose with --interface"
	if chosen := c.placement.config.Interface; chosen != "" {
		remedy = "no address that --interface " + chosen + " allows leads there: choose another, or check routes and firewalls"
	}
	return c.failure(p.to.slots[0], fmt.Sprintf("%s cannot be reached from %s: it has %s, and %s has %s; %s",
		c.nodeName(p.to), p.from.name, listOf(p.to.hello.NICs), p.from.name, listOf(p.from.hello.NICs), remedy))
}

func (c *coordinator) members() []fabric.Member {
	grants := c.pinAll()
	var members []fabric.Member
	for index, n := range c.nodes {
		used := map[string]int{}
		for _, slot := range n.slots {
			g := grants[slot]
			card := chooseNIC(n.nics, g.domain, c.seats[slot].ready.GPU, used)
			members = append(members, fabric.Member{
				Host: n.name, Node: index, Addr: card.Prefix.Addr(), NIC: card.Name, CPUs: g.cpus, Crowded: g.crowded,
			})
		}
		n.nics = filter(n.nics, func(card nic) bool {
			return slices.ContainsFunc(members[len(members)-len(n.slots):], func(m fabric.Member) bool { return m.Addr == card.Prefix.Addr() })
		})
	}
	return members
}

// pinAll returns each slot's processors. Nodes that share a kernel share them out together.
func (c *coordinator) pinAll() []grant {
	kernels := map[string][]int{}
	for _, slot := range c.slots {
		h := c.seats[slot].hello
		kernel := cmp.Or(h.Boot, h.Hostname)
		kernels[kernel] = append(kernels[kernel], slot)
	}
	grants := make([]grant, len(c.seats))
	for _, slots := range kernels {
		claims := make([]claim, len(slots))
		for i, slot := range slots {
			claims[i] = claim{c.seats[slot].hello.CPUs, c.seats[slot].ready.GPU}
		}
		for i, g := range pin(claims) {
			grants[slots[i]] = g
		}
	}
	return grants
}
