package report

import (
	"fmt"

	"github.com/dustin/go-humanize"
)

// sizeLayout tabulates sizing studies and imported operator rates.
func sizeLayout(r *Row) layout {
	study := sizing(r)
	l := layout{
		title: joinSet(" ", "size:", r.Case, r.Precision, flag(r.EvenOdd, "even-odd"), labelled("Ls", count(r.Ls)),
			labelled("on", study.Machine), flag(study.Scaling != "", "- "+study.Scaling+" scaling"), sourceRemark(r)),
		legend: []string{joinSet(", counting ", "Gflop/s: the Dirac operator's, per node, halo exchange included",
			flag(study.FlopsPerSite > 0, count(study.FlopsPerSite)+" flops a site"))},
		columns: sizeColumns(),
		footer:  launchFlags,
	}
	if study.CG > 0 {
		l.legend = append(l.legend,
			"off-node: MB that leave a rank's node in one exchange, mean; halo: that exchange alone; operator: one application, with overlap",
			"CG: one iteration, with its global sums; memory: a rank's, to solve; eff.: Gflop/s over that of the first row",
			"hide at: the GB/s of each NIC from which the halo would add no time")
	}
	return l
}

func sizing(r *Row) SizeDetail {
	if r.Sizing == nil {
		return SizeDetail{}
	}
	return *r.Sizing
}

func sizeColumns() []column {
	return []column{
		{"nodes", 5, func(r *Row) string { return count(r.Nodes) }},
		{"ranks", 5, func(r *Row) string { return count(r.Ranks) }},
		{"grid", -15, func(r *Row) string { return r.Grid }},
		{"layout", -10, func(r *Row) string { return r.Layout }},
		{"block", -7, func(r *Row) string { return r.Block }},
		{"local", -12, func(r *Row) string { return sizing(r).Local }},
		{"off-node", 8, func(r *Row) string { return scaled(r.OffNodeBytes, 1e6) }},
		{"halo µs", 7, func(r *Row) string { return scaled(sizing(r).Halo, 1e-6) }},
		{"operator µs", 8, func(r *Row) string { return scaled(r.Median, 1e-6) }},
		{"CG µs", 7, func(r *Row) string { return scaled(sizing(r).CG, 1e-6) }},
		{"Gflop/s", 7, func(r *Row) string { return scaled(r.GflopsPerNode, 1) }},
		{"memory", 7, func(r *Row) string { return flag(r.MemoryBytes > 0, humanize.Bytes(uint64(r.MemoryBytes))) }},
		{"eff.", 4, func(r *Row) string {
			return flag(sizing(r).Efficiency > 0, fmt.Sprintf("%.0f%%", 100*sizing(r).Efficiency))
		}},
		{"limit", -8, func(r *Row) string { return sizing(r).Limit }},
		{"hide at", 7, func(r *Row) string { return scaled(sizing(r).HidingNICRate, 1e9) }},
	}
}

// launchFlags says how to run the best row of a node count.
func launchFlags(r *Row) []string {
	study := sizing(r)
	if !study.Best {
		return nil
	}
	return []string{"best on " + plural(r.Nodes, "node") + ":", "  Grid: " + study.GridFlags, "  QUDA: " + study.QUDAFlags}
}
