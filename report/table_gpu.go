package report

import "strconv"

// gpuLayout tabulates gpu-copy, gpu-ipc and gpu-read rows.
func gpuLayout(r *Row) layout {
	l := layout{
		title:  title(r, string(r.Bench)+" "+r.Case),
		legend: []string{timeLegend(r, "one copy or read"), "GB/s: bytes counted once"},
		columns: []column{
			bytesColumn("bytes"), memoryColumn(), timeColumn(), spreadColumn(),
			rateColumn("GB/s", rowRate), peakColumn(), pathColumn(),
		},
	}
	if r.Bench == GPUCopy && r.GPU != nil && r.GPU.Row != nil && r.GPU.Column != nil {
		l.legend = []string{"GB/s, bytes counted once; ns for latency"}
		l.matrix = &matrix{place: gpuPlace, cell: gpuCell}
	}
	return l
}

func gpuPlace(r *Row) (row, column string) {
	return strconv.Itoa(*r.GPU.Row), strconv.Itoa(*r.GPU.Column)
}

// gpuCell takes a row with a time and no rate for a latency.
func gpuCell(r *Row) string {
	if r.BytesPerS == 0 {
		return joinSet(" ", scaled(r.Median, 1e-9), spread(r))
	}
	return joinSet(" ", scaled(r.BytesPerS, 1e9), spread(r))
}
