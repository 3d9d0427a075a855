package plan

import (
	"slices"
	"sort"
)

// Nodes says which ranks share a node. Ranks are numbered node by node.
type Nodes struct {
	count, each int
	first       []int // only where nodes differ: each node's first rank, then the total
}

// EqualNodes describes count nodes with the same number of ranks.
func EqualNodes(count, perNode int) Nodes { return Nodes{count: count, each: perNode} }

// NewNodes describes at least one node, by the number of ranks on each.
func NewNodes(perNode []int) Nodes {
	if slices.Min(perNode) == slices.Max(perNode) {
		return EqualNodes(len(perNode), perNode[0])
	}
	first := make([]int, len(perNode)+1)
	for node, n := range perNode {
		first[node+1] = first[node] + n
	}
	return Nodes{count: len(perNode), first: first}
}

// Count returns the number of nodes.
func (n Nodes) Count() int { return n.count }

// Ranks returns the number of ranks on all nodes.
func (n Nodes) Ranks() int { return n.First(n.count) }

// First returns a node's lowest rank.
func (n Nodes) First(node int) int {
	if n.first != nil {
		return n.first[node]
	}
	return node * n.each
}

// Size returns the number of ranks on a node.
func (n Nodes) Size(node int) int { return n.First(node+1) - n.First(node) }

// Of returns the node that a rank is on.
func (n Nodes) Of(rank int) int {
	if n.first != nil {
		return sort.SearchInts(n.first, rank+1) - 1
	}
	return rank / n.each
}

// largest returns the most ranks that any node has.
func (n Nodes) largest() int {
	most := n.each
	for node := 1; node < len(n.first); node++ {
		most = max(most, n.Size(node-1))
	}
	return most
}
