package cuda_test

import (
	"fmt"
	"log"

	"github.com/halometer/halometer/cuda"
	"github.com/halometer/halometer/fabric"
)

// Messages can be sent from and received into a window in a GPU's memory.
func ExampleOpen() {
	gpu, err := cuda.Open(0)
	if err != nil {
		log.Print(err) // errors.Is(err, cuda.ErrUnavailable) on a host without a GPU
		return
	}
	defer gpu.Close()

	window, err := fabric.AllocWindow(gpu, 1<<20)
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println(window.Size(), "bytes on", gpu.Info().Name)
	if err := window.Free(); err != nil {
		log.Print(err)
	}
}
