//go:build !linux

package fabric

import (
	"runtime"
	"time"
)

func yield() { runtime.Gosched() }

func sleep(d time.Duration) { time.Sleep(d) }
