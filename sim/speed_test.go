package sim

import (
	"testing"

	"github.com/halometer/halometer/comm/plan"
	"github.com/halometer/halometer/lattice"
)

// BenchmarkEveryRank is the halo and barrier on 4,096 ranks, with nothing folded.
func BenchmarkEveryRank(b *testing.B) {
	m, layout := plain(b), lattice.Extent{8, 8, 8, 8}
	place := lattice.Placement{Layout: layout, Block: lattice.Extent{1, 1, 1, 1}}
	halo := plan.Halo{Mode: plan.Concurrent, Placement: place, Faces: lattice.EqualFaces(layout, 1<<20)}
	job := Job{Plan: halo.Plan(), Nodes: plan.EqualNodes(layout.Volume(), 1)}
	b.ReportAllocs()
	for b.Loop() {
		must(newEngine(m, &job, job.Plan.Ranks).run())(b)
	}
}
