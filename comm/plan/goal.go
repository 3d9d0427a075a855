package plan

// Goal is what a plan must achieve, whatever its algorithm. A benchmark fills
// and verifies buffers by it, and [Check] proves a plan against it.
// [Halo], [Collective] and [PointToPoint] are goals.
type Goal interface {
	// Result lists what a rank's Output holds at the end, in order of offset.
	// The plan may use the rest of Output as working space.
	Result(rank int) []Part

	// Synchronises reports whether no rank may finish before all have begun.
	Synchronises() bool
}

// Part is a span of Output that ends up equal to the bytes at Offset in the
// Input of rank From, or to the reduction of those bytes over AllRanks.
type Part struct {
	Span   Span
	From   int
	Offset int64
}

// AllRanks is the source of a Part that is a reduction.
const AllRanks = -1
