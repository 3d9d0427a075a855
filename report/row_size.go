package report

// SizeDetail is what a sizing study adds to a row.
type SizeDetail struct {
	Local string `json:"local,omitempty"` // the sites of one rank
}
