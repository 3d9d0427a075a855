package report_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/halometer/halometer/report"
)

func read(name, text string) *report.File {
	f, err := report.Read(strings.NewReader(text), name, report.ReadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	return f
}

func ExampleCompare() {
	const heading = "# OSU MPI Latency Test v7.4\n# Size Latency (us)\n"
	before := read("before", heading+"8 1.00\n65536 10.00\n")
	after := read("after", heading+"8 1.00\n65536 40.00\n")
	c, err := report.Compare(report.SideOf(before), report.SideOf(after), 0.05)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(c)
	// Output: B is over 5% slower than A in 1 of 2 rows; geometric mean of B's time over A's: 2.000
}

func ExamplePairs() {
	f := read("pairs.csv", `src,dst,latency,bandwidth
a,b,1,10000
b,a,1,10000
a,c,1,10000
b,c,1,10000
c,a,1,5000
c,b,1,5000
`)
	var pairs report.Pairs
	for i := range f.Rows {
		pairs.Add(&f.Rows[i])
	}
	for _, finding := range pairs.Judge(report.PairLimits{}).Findings {
		fmt.Println(finding.Kind, finding.Hosts, finding.Reason)
	}
	// Output: node [c] in sending only, to 2 of its 2 peers: 5 GB/s, 50% below the usual 10 GB/s
}
