package sim

import (
	"cmp"
	"maps"
	"slices"

	"github.com/halometer/halometer/comm/plan"
)

// fitMessages fits the paths within a node to the rows that stay on one, and
// then the network to the others. Rows that also compute come last, when the
// cost of their messages is known.
func (c *calibrator) fitMessages(m *Machine) *Machine {
	var within, between, working []observation
	for _, w := range c.messages {
		switch {
		case w.row.Work != nil:
			working = append(working, w.work())
		case w.offNode:
			between = append(between, w.observation())
		default:
			within = append(within, w.observation())
		}
	}
	f := fit{m: m, data: within}
	c.fitPath(&f, onNode)
	f.m.pairs = c.pairClasses(m.RanksPerNode())
	c.fitPairs(&f)
	c.offer(&f, c.detailKnobs()...)
	if len(between) > 0 {
		f = c.fitNetwork(fit{m: f.m, data: between})
	}
	if len(working) > 0 {
		f = fit{m: f.m, data: working}
		f.m.fitted[memoryBandwidth] = false // these rows show it better than reductions do
		c.offer(&f, knob{param: memoryBandwidth}, knob{param: computeFlops}, knob{param: computeOverhead})
	}
	f.m.pairs = slices.DeleteFunc(f.m.pairs, func(class pairClass) bool { return !slices.Contains(class.given[:], true) })
	return f.m
}

// offer leaves out the knobs whose values the user knows.
func (c *calibrator) offer(f *fit, knobs ...knob) {
	f.offer(slices.DeleteFunc(knobs, func(k knob) bool { return c.known[k.param] })...)
}

func valueOf(p param) func(*Machine) float64 { return func(m *Machine) float64 { return m.values[p] } }

// pathKnobs is in order of preference. Large messages alone give one
// intercept, which goes to the handshake and leaves small messages assumed.
func pathKnobs(path param) []knob {
	return []knob{
		{param: path + bandwidth}, {param: path + rendezvous}, {param: path + latency}, {param: path + overhead}, {param: path + duplex},
	}
}

func (c *calibrator) detailKnobs() []knob {
	knobs := []knob{
		{param: windowBandwidth, extra: true, neutral: valueOf(onNode + bandwidth)},
		{param: rankBandwidth, extra: true},
		{param: totalBandwidth, extra: true},
	}
	// Another library's collectives need not do the steps of our plans.
	if slices.ContainsFunc(c.messages, func(w timedWorkload) bool { return w.row.Algorithm != "" }) {
		knobs = append(knobs, knob{param: memoryBandwidth, extra: true}, knob{param: computeOverhead, extra: true})
	}
	return knobs
}

func (c *calibrator) fitPath(f *fit, path param) {
	c.offer(f, pathKnobs(path)...)
	if c.fitEagerLimit(f, path); f.m.fitted[path+eagerLimit] || f.m.fitted[path+latency] {
		c.offer(f, pathKnobs(path)...) // some only show once the small messages fit
	}
	c.offer(f, knob{param: path + eagerBandwidth, extra: true, neutral: valueOf(path + bandwidth)})
}

// fitEagerLimit tries each power of two, since a step has no gradient.
func (c *calibrator) fitEagerLimit(f *fit, path param) {
	const lowest, highest = 256, 1 << 20
	if c.known[path+eagerLimit] || len(f.data) == 0 {
		return
	}
	best, last := *f, f.residuals()
	for limit := lowest; limit <= highest; limit *= 2 {
		trial := f.fork()
		trial.m.values[path+eagerLimit], trial.m.fitted[path+eagerLimit] = float64(limit), true
		if r := trial.residuals(); !slices.Equal(r, last) {
			last = r
			c.offer(&trial, knob{param: path + rendezvous})
			if trial.descend(); loss(trial.residuals()) < loss(best.residuals()) {
				best = trial
			}
		}
	}
	if best.beats(*f) {
		*f = best
	}
}

// fitPairs lets the pairs of ranks that shifts tell apart differ from the
// others, where that explains the times much better.
func (c *calibrator) fitPairs(f *fit) {
	for _, p := range []param{bandwidth, rendezvous, latency} {
		for i := range f.m.pairs {
			if f.m.fitted[onNode+p] {
				c.offer(f, knob{param: onNode + p, class: i + 1, extra: true, neutral: valueOf(onNode + p)})
			}
		}
		if p == bandwidth && slices.ContainsFunc(f.m.pairs, func(class pairClass) bool { return class.fitted[p] }) {
			c.offer(f, pathKnobs(onNode)...) // the slow pairs may have hidden them
		}
	}
}

// pairClasses groups the pairs of a node's ranks by the shifts within a node
// that use them. The largest group is left out, to be the usual path.
func (c *calibrator) pairClasses(perNode int) []pairClass {
	usedBy := map[pair][]int{}
	for i, w := range c.messages {
		if w.offNode || w.row.Case != string(plan.Shift) || w.Nodes.Size(0) != perNode {
			continue
		}
		for rank := range perNode {
			for _, send := range w.Plan.Round(rank, 0).Sends {
				p := pairOf(rank, send.Peer)
				usedBy[p] = slices.Compact(append(usedBy[p], i))
			}
		}
	}
	var classes []pairClass
	for _, p := range slices.SortedFunc(maps.Keys(usedBy), func(a, b pair) int { return slices.Compare(a[:], b[:]) }) {
		i := slices.IndexFunc(classes, func(class pairClass) bool { return slices.Equal(usedBy[class.members[0]], usedBy[p]) })
		if i < 0 {
			i, classes = len(classes), append(classes, pairClass{})
		}
		classes[i].members = append(classes[i].members, p)
	}
	slices.SortStableFunc(classes, func(a, b pairClass) int { return cmp.Compare(len(b.members), len(a.members)) })
	return classes[min(1, len(classes)):]
}

// fitNetwork keeps the assumed number of NICs unless another explains the
// times much better, and calls it fitted only if no other does as well.
func (c *calibrator) fitNetwork(start fit) fit {
	with := func(nics int) fit {
		f := start.fork()
		f.m.values[nodeNICs] = float64(nics)
		c.offer(&f, knob{param: network + bandwidth}, knob{param: network + rendezvous}, knob{param: network + latency})
		return f
	}
	const mostNICs = 8
	assumed := int(start.m.values[nodeNICs])
	fits, best := []fit{with(assumed)}, 0
	for nics := mostNICs; nics >= 1 && !c.known[nodeNICs]; nics-- {
		if nics == assumed || start.m.RanksPerNode()%nics != 0 {
			continue
		}
		if fits = append(fits, with(nics)); fits[len(fits)-1].beats(fits[best]) {
			best = len(fits) - 1
		}
	}
	f := fits[best]
	rivals := slices.Delete(fits, best, best+1)
	f.m.fitted[nodeNICs] = len(rivals) > 0 && !slices.ContainsFunc(rivals, func(rival fit) bool { return !f.beats(rival) })

	c.fitPath(&f, network)

	// Rows between nodes can show these too, where nothing else explains them.
	c.offer(&f, knob{param: onNode + bandwidth, extra: true}, knob{param: onNode + latency, extra: true}, knob{param: taper, extra: true})
	c.offer(&f, c.detailKnobs()...)
	return f
}
