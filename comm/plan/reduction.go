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

var typeNames = []string{"float64", "float32", "int64"}

// ParseType reads the name of an element type, in any case.
func ParseType(s string) (Type, error) { return parseNumbered[Type]("type", s, typeNames) }

// String returns the type's name in Go.
func (t Type) String() string { return nameOf(t, typeNames) }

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

var operatorNames = []string{"sum", "min", "max"}

// ParseOperator reads the name of an operator, in any case.
func ParseOperator(s string) (Operator, error) {
	return parseNumbered[Operator]("reduction", s, operatorNames)
}

// String returns "sum", "min" or "max".
func (o Operator) String() string { return nameOf(o, operatorNames) }
