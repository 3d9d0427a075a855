package plan

// Reduction says how Reduce steps combine two buffers.
// The zero value is a sum of float64.
type Reduction struct {
	Type     Type
	Operator Operator
}

// Type is the type of a reduction's elements.
type Type uint8

// The element types.
const (
	Float64 Type = iota
	Float32
	Int64
)

// Size returns the bytes in one element.
func (t Type) Size() int64 {
	if t == Float32 {
		return 4
	}
	return 8
}

// Operator combines two elements.
type Operator uint8

// The operators.
const (
	Sum Operator = iota
	Min
	Max
)
