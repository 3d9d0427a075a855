package shm

import (
	"sync/atomic"
	"unsafe"
)

// publish is a store with release ordering. On amd64 every plain store has
// that, and copy fences its non-temporal ones. An atomic store would be an
// exchange, which stalls until it has won the line from the polling reader.
func publish(word *atomic.Uint64, value uint64) { *(*uint64)(unsafe.Pointer(word)) = value }
