package launch_test

import (
	"context"
	"fmt"
	"log"

	"github.com/halometer/halometer/fabric"
	"github.com/halometer/halometer/launch"
)

// squares is what every rank runs. The program's main starts with
//
//	launch.Main(launch.Program{Run: squares})
func squares(r *launch.Rank) error {
	all, err := fabric.AllGather(r, r.Rank()*r.Rank())
	if err != nil {
		return err
	}
	return r.Emit(fmt.Appendf(nil, "%s: %v", r.Spec(), all))
}

func Example() {
	placement, err := launch.Resolve(launch.Config{Ranks: 4})
	if err != nil {
		log.Fatal(err)
	}
	err = placement.Run(context.Background(), launch.Job{
		Spec: []byte("squares"),
		Receive: func(message []byte) error {
			_, err := fmt.Printf("%s\n", message)
			return err
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: squares: [0 1 4 9]
}
