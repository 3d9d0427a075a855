//go:build !linux

package launch

import (
	"errors"
	"os"
	"syscall"
	"time"
)

func childAttributes(syscall.Signal) *syscall.SysProcAttr { return nil }

func socketPair() (ours, theirs *os.File, err error) { return nil, nil, errors.ErrUnsupported }

func letDescendantsRead(int) {}

func setTimerSlack(time.Duration) {}

func allowedCPUs() ([]int, error) { return nil, errors.ErrUnsupported }

func pinThread([]int) error { return errors.ErrUnsupported }

func processorClock() func() (thread, process time.Duration) { return nil }
