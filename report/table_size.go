package report

// sizeLayout tabulates sizing studies and imported operator rates.
func sizeLayout(r *Row) layout {
	return layout{
		title:  joinSet(" ", "size:", r.Case, r.Precision, flag(r.EvenOdd, "even-odd"), labelled("Ls", count(r.Ls)), sourceRemark(r)),
		legend: []string{"Gflop/s: the Dirac operator's, per node, halo exchange included"},
		columns: []column{
			{"nodes", 6, func(r *Row) string { return count(r.Nodes) }},
			{"ranks", 6, func(r *Row) string { return count(r.Ranks) }},
			{"grid", -16, func(r *Row) string { return r.Grid }},
			{"layout", -11, func(r *Row) string { return r.Layout }},
			{"block", -8, func(r *Row) string { return r.Block }},
			timeColumn(),
			{"Gflop/s", 9, func(r *Row) string { return scaled(r.GflopsPerNode, 1) }},
		},
	}
}
