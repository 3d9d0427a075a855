package report

// GPUDetail is what the gpu benchmarks add to a row.
type GPUDetail struct {
	// Row and Column place a cell in a matrix, as nvbandwidth prints it.
	Row    *int `json:"row,omitempty"`
	Column *int `json:"column,omitempty"`
}
