package launch

import "slices"

// claim is one rank's wish for a processor.
type claim struct {
	allowed []cpu
	gpu     *location
}

// grant is what it gets.
type grant struct {
	cpus    []int
	domain  int
	crowded bool
}

// pin shares out the processors of one kernel. A rank gets, in falling order
// of importance: a processor to itself, one near its GPU, one in the NUMA
// domain that a split into blocks of ranks gives it, and a whole core. The
// split is in proportion to the domains, so it costs no rank a whole core.
func pin(claims []claim) []grant {
	onCPU, onCore := map[int]int{}, map[int]int{}
	chosen := make([]cpu, len(claims))
	for _, i := range narrowestFirst(claims) {
		c := claims[i]
		domains := domainsOf(c.allowed)
		home := domains[i*len(domains)/len(claims)]
		cost := func(p cpu) []int {
			return []int{onCPU[p.ID], count(c.gpu != nil && c.gpu.Domain != p.Domain), count(p.Domain != home), onCore[p.Core]}
		}
		chosen[i] = slices.MinFunc(c.allowed, func(a, b cpu) int { return slices.Compare(cost(a), cost(b)) })
		onCPU[chosen[i].ID]++
		onCore[chosen[i].Core]++
	}
	grants := make([]grant, len(claims))
	for i, mine := range chosen {
		grants[i] = grant{domain: mine.Domain, cpus: idsOf(claims[i].allowed, func(p cpu) bool {
			return p.ID == mine.ID || p.Core == mine.Core && onCore[p.Core] == 1
		})}
	}
	// Ranks that must share roam their domain, and so crowd all the others
	// there. Fixed pairs on one processor would look like slow links.
	for spreading := true; spreading; {
		spreading = false
		for i, mine := range chosen {
			if onCPU[mine.ID] > 1 && !grants[i].crowded {
				grants[i].cpus = idsOf(claims[i].allowed, func(p cpu) bool { return p.Domain == mine.Domain })
				grants[i].crowded, spreading = true, true
				for _, id := range grants[i].cpus {
					onCPU[id]++
				}
			}
		}
	}
	return grants
}

func idsOf(cpus []cpu, keep func(cpu) bool) []int {
	var ids []int
	for _, p := range filter(cpus, keep) {
		ids = append(ids, p.ID)
	}
	return ids
}

// narrowestFirst lets ranks that have little choice choose before the others.
func narrowestFirst(claims []claim) []int {
	order := make([]int, len(claims))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return len(claims[a].allowed) - len(claims[b].allowed) })
	return order
}

// domainsOf returns the domain of each processor, in rising order.
func domainsOf(cpus []cpu) []int {
	domains := make([]int, len(cpus))
	for i, p := range cpus {
		domains[i] = p.Domain
	}
	slices.Sort(domains)
	return domains
}

func count(yes bool) int {
	if yes {
		return 1
	}
	return 0
}
