package plan_test

import (
	"fmt"

	"github.com/halometer/halometer/comm/plan"
)

func ExampleCollective() {
	c := plan.Collective{Op: plan.OpAllreduce, Algorithm: "ring", Nodes: plan.EqualNodes(1, 3), Bytes: 80}
	p, err := c.Plan()
	if err != nil {
		fmt.Println(err)
		return
	}
	for i := range p.Rounds {
		send := p.Round(0, i).Sends[0]
		fmt.Println("rank 0 sends", send.Span, "to rank", send.Peer)
	}
	fmt.Println("faults:", plan.Check(p, c))
	// Output:
	// rank 0 sends Input[56:80] to rank 1
	// rank 0 sends Output[32:56] to rank 1
	// rank 0 sends Output[0:32] to rank 1
	// rank 0 sends Output[56:80] to rank 1
	// faults: <nil>
}
