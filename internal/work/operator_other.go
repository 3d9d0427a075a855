//go:build !amd64

package work

func fastestHop[T float]() func(h *hopping[T], first, end int) { return plainHop[T] }

// HostKernel names the code that applies the hopping term on this CPU.
func HostKernel() string { return "go" }
