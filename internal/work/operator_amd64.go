package work

import "golang.org/x/sys/cpu"

func hasAVX2() bool { return cpu.X86.HasAVX2 && cpu.X86.HasFMA }

// HostKernel names the code that applies the hopping term on this CPU.
func HostKernel() string {
	if hasAVX2() {
		return "avx2"
	}
	return "go"
}

func fastestHop[T float]() func(h *hopping[T], first, end int) {
	for _, kernel := range []any{hopSingle, hopDouble} {
		if hop, ok := kernel.(func(*hopping[T], int, int)); ok && hasAVX2() {
			return hop
		}
	}
	return plainHop[T]
}

//go:noescape
func hopSingle(h *hopping[float32], first, end int)

//go:noescape
func hopDouble(h *hopping[float64], first, end int)
