package report

// workLayout tabulates the rows of halo --work.
func workLayout(r *Row) layout {
	l := haloLayout(r)
	l.title = haloTitle(r, "halo with "+r.Work.Kind)
	return l
}
