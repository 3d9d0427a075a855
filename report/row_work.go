package report

// WorkDetail is what halo --work adds to a row.
type WorkDetail struct {
	Kind string `json:"kind"` // "pack" or "overlap"
}
