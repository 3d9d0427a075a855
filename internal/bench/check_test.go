package bench

import (
	"testing"

	"github.com/halometer/halometer/comm/plan"
)

func TestTournamentMeetsEveryDirectionOnce(t *testing.T) {
	for nodes := 2; nodes <= 33; nodes++ {
		rounds, met := tournament(nodes), map[plan.Pair]int{}
		for _, round := range rounds {
			busy := map[int]bool{}
			for _, p := range round {
				if p.From == p.To || busy[p.From] || busy[p.To] || met[p] > 0 || max(p.From, p.To) >= nodes {
					t.Fatalf("%d nodes: round %v", nodes, round)
				}
				busy[p.From], busy[p.To] = true, true
				met[p]++
			}
		}
		if len(met) != nodes*(nodes-1) || len(rounds) > 2*nodes {
			t.Errorf("%d nodes: %d directions in %d rounds", nodes, len(met), len(rounds))
		}
	}
}
