//go:build !linux

package tcp

import (
	"errors"

	"github.com/halometer/halometer/fabric"
)

// Open fails: the fabric needs Linux.
func Open(fabric.Bootstrap, fabric.Options) (fabric.Fabric, error) {
	return nil, errors.New("the tcp fabric needs Linux")
}
