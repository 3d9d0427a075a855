//go:build !linux

package shm

import (
	"errors"

	"github.com/halometer/halometer/fabric"
)

// Open fails: the fabric needs Linux.
func Open(fabric.Bootstrap, fabric.Options) (fabric.Fabric, error) {
	return nil, errors.New("the shm fabric needs Linux")
}
