//go:build !amd64

package shm

import "sync/atomic"

// publish is a store with release ordering: STLR on arm64.
func publish(word *atomic.Uint64, value uint64) { word.Store(value) }
