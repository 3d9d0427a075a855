package report

import (
	"fmt"
	"strconv"
	"strings"
)

func haloLayout(r *Row) layout {
	l := layout{
		title:  haloTitle(r, "halo"),
		legend: []string{timeLegend(r, "one exchange")},
		columns: []column{
			modeColumn(),
			{"L", 3, func(r *Row) string { return count(r.L) }},
			{"Ls", 3, func(r *Row) string { return count(r.Ls) }},
			bytesColumn("face B"),
			plannedBytesColumn("sent B", func(r *Row) float64 { return r.SentBytes }),
			plannedBytesColumn("off-node B", func(r *Row) float64 { return r.OffNodeBytes }),
			memoryColumn(), timeColumn(), spreadColumn(),
			rateColumn("uni GB/s", rowRate),
			rateColumn("bidi GB/s", func(r *Row) float64 { return 2 * r.BytesPerS }),
		},
	}
	if r.Source == Planned {
		l.legend = append(l.legend, "sent: by one rank in one exchange; off-node: the part of it that leaves the node")
	} else {
		l.legend = append(l.legend, "uni: sent per rank, one way, on-node and off-node bytes together; bidi: sent and received, twice uni")
	}
	// A log without its layout does not say which bytes leave a node.
	if r.Nodes > 1 && r.Source != Planned && (r.Source != Imported || r.Layout != "" || r.Nodes == r.Ranks) {
		l.legend = append(l.legend, "net: off-node bytes alone, sent per node, one way; net bidi: both ways")
		l.columns = append(l.columns,
			rateColumn("net GB/s", networkRate),
			rateColumn("net bidi", func(r *Row) float64 { return 2 * networkRate(r) }))
	}
	l.columns = append(l.columns, peakColumn(), pathColumn())
	return l
}

// haloTitle heads any table of halo exchanges.
func haloTitle(r *Row, name string) string {
	if r.Bench == NCCL {
		name = "nccl " + name
	}
	block := ""
	if r.Nodes > 1 {
		block = r.Block
	}
	return title(r, name, labelled("layout", r.Layout), labelled("block", block),
		joinSet(" ", labelled("grid", r.Grid), r.Action, r.Precision, flag(r.EvenOdd, "even-odd")))
}

func flag(set bool, word string) string {
	if set {
		return word
	}
	return ""
}

func modeColumn() column {
	return column{"mode", -10, func(r *Row) string { return joinSet(" ", r.Case, directionName(r.Direction)) }}
}

// directionName gives Grid's number, and where the face goes.
func directionName(direction *int) string {
	if direction == nil {
		return ""
	}
	d := *direction
	if d < 0 || d > 7 {
		return strconv.Itoa(d)
	}
	return fmt.Sprintf("%d %c%c", d, "-+"[d/4], "xyzt"[d%4])
}

func plannedBytesColumn(head string, bytes func(*Row) float64) column {
	return column{head, 12, func(r *Row) string {
		return flag(r.Source == Planned, strconv.FormatFloat(bytes(r), 'f', 0, 64))
	}}
}

// networkRate is what one node sends to others in a second.
func networkRate(r *Row) float64 {
	if r.Median <= 0 {
		return 0
	}
	return r.OffNodeBytes * float64(r.Ranks) / float64(r.Nodes) / r.Median
}

func p2pLayout(r *Row) layout {
	iteration, rate := "one window of messages", "one way, from one rank to another"
	switch r.Case {
	case "latency":
		iteration = "one way, half a round trip"
	case "bibw":
		rate = "both ways added, between two ranks"
	case "rate":
		rate = "one way, all pairs added"
	case "bw":
	default:
		iteration = "one iteration"
	}
	return layout{
		title: title(r, string(r.Bench)+" "+r.Case, strings.Join(r.Hosts, " to "),
			flag(r.Case != "latency", labelled("window", count(r.Window))), flag(r.Case == "rate" && r.Pairs > 0, plural(r.Pairs, "pair"))),
		legend: []string{timeLegend(r, iteration), "GB/s: " + rate},
		columns: []column{
			bytesColumn("bytes"), memoryColumn(), timeColumn(), spreadColumn(), rateColumn("GB/s", rowRate),
			{"messages/s", 11, func(r *Row) string { return scaled(r.MessagesPerS, 1) }},
			peakColumn(), pathColumn(),
		},
	}
}

func collectiveLayout(r *Row) layout {
	l := layout{
		title:  title(r, string(r.Bench)+" "+r.Case, joinSet(" ", r.Type, r.Reduce)),
		legend: []string{timeLegend(r, "one operation")},
		columns: []column{
			bytesColumn("bytes"),
			{"algorithm", -18, func(r *Row) string { return r.Algorithm }},
			{"buffers", -12, placeName},
			memoryColumn(), timeColumn(), spreadColumn(),
		},
	}
	if r.Case != "barrier" {
		l.legend = append(l.legend, "algbw: bytes (the whole buffer) / time; busbw: algbw × "+busFormula(r.Case)+", what one rank's link carries one way")
		l.columns = append(l.columns, rateColumn("algbw GB/s", rowRate),
			column{"busbw GB/s", 9, func(r *Row) string {
				return flag(r.Median > 0 && r.Ranks > 0 || r.BusBytesPerS > 0, figure(r.BusBytesPerS/1e9))
			}})
	}
	l.columns = append(l.columns, peakColumn(), pathColumn())
	return l
}

func placeName(r *Row) string {
	if r.InPlace {
		return "in place"
	}
	return flag(r.Bench == NCCL, "out of place")
}

// busFormula spells out busFactor, which it asks so that the two agree.
func busFormula(op string) string {
	switch busFactor(op, 4) {
	case 1.5:
		return "2(n-1)/n for n ranks"
	case 0.75:
		return "(n-1)/n for n ranks"
	}
	return "1"
}

func checkLayout(r *Row) layout {
	return layout{
		title: title(&Row{Source: r.Source, Tool: r.Tool, Memory: r.Memory}, "check"),
		legend: []string{
			timeLegend(r, "half a round trip (latency) or one window (bw)"),
			"GB/s: one way, from one host to the other",
		},
		columns: []column{
			{"from", -12, func(r *Row) string { from, _ := r.pair(); return from }},
			{"to", -12, func(r *Row) string { _, to := r.pair(); return to }},
			{"test", -7, func(r *Row) string { return r.Case }},
			bytesColumn("bytes"), memoryColumn(), timeColumn(), spreadColumn(), rateColumn("GB/s", rowRate),
			peakColumn(), pathColumn(),
		},
	}
}

// pair returns the sender and the receiver, if the row names them.
func (r *Row) pair() (from, to string) {
	if len(r.Hosts) != 2 {
		return "", ""
	}
	return r.Hosts[0], r.Hosts[1]
}
