package plan

import (
	"fmt"
	"math/big"
	"slices"
	"sort"
)

// piece says what a run of bytes holds, in place of the bytes themselves: the
// reduction, over a set of ranks, of their Input from origin on.
type piece struct {
	size   int64
	ranks  *big.Int // a bit for each; nil if the bytes were never written
	origin int64
}

func (p piece) slice(offset, size int64) piece { return piece{size, p.ranks, p.origin + offset} }

func (p piece) equal(q piece) bool {
	return p.size == q.size && p.origin == q.origin && p.ranks.Cmp(q.ranks) == 0
}

func (p piece) String() string {
	var ranks []int
	for rank := range p.ranks.BitLen() {
		if p.ranks.Bit(rank) == 1 {
			ranks = append(ranks, rank)
		}
	}
	return fmt.Sprintf("byte %d of the Input of ranks %v", p.origin, ranks)
}

// only returns the set of one rank.
func only(rank int) *big.Int { return new(big.Int).SetBit(new(big.Int), rank, 1) }

// contents is a whole buffer, as pieces in order.
type contents struct {
	starts []int64
	pieces []piece
}

func newContents(whole piece) contents { return contents{[]int64{0}, []piece{whole}} }

// cut makes a piece begin at offset, and returns its index.
func (c *contents) cut(offset int64) int {
	i := sort.Search(len(c.starts), func(i int) bool { return c.starts[i] > offset }) - 1
	p, head := c.pieces[i], offset-c.starts[i]
	switch head {
	case 0:
		return i
	case p.size:
		return i + 1
	}
	c.starts = slices.Insert(c.starts, i+1, offset)
	c.pieces = slices.Replace(c.pieces, i, i+1, p.slice(0, head), p.slice(head, p.size-head))
	return i + 1
}

// read returns what a span holds, all of which must have been written.
func (c *contents) read(s Span) ([]piece, error) {
	if s.Size == 0 {
		return nil, nil
	}
	lo, hi := c.cut(s.Offset), c.cut(s.end())
	for i := lo; i < hi; i++ {
		if c.pieces[i].ranks == nil {
			return nil, fmt.Errorf("byte %d of %v was never written", c.starts[i], s.Buffer)
		}
	}
	return slices.Clone(c.pieces[lo:hi]), nil
}

func (c *contents) write(s Span, pieces []piece) {
	if s.Size == 0 {
		return
	}
	lo, hi := c.cut(s.Offset), c.cut(s.end())
	starts, at := make([]int64, len(pieces)), s.Offset
	for i, p := range pieces {
		starts[i], at = at, at+p.size
	}
	c.starts, c.pieces = slices.Replace(c.starts, lo, hi, starts...), slices.Replace(c.pieces, lo, hi, pieces...)
}

// combine reduces two runs of one length.
func combine(a, b []piece) ([]piece, error) {
	var sum []piece
	for len(a) > 0 {
		size := min(a[0].size, b[0].size)
		if a[0].origin != b[0].origin {
			return nil, fmt.Errorf("it reduces %v with %v", a[0], b[0])
		}
		if new(big.Int).And(a[0].ranks, b[0].ranks).Sign() != 0 {
			return nil, fmt.Errorf("it counts a contribution twice, in %v and %v", a[0], b[0])
		}
		sum = append(sum, piece{size, new(big.Int).Or(a[0].ranks, b[0].ranks), a[0].origin})
		a, b = skip(a, size), skip(b, size)
	}
	return sum, nil
}

// skip drops bytes from the first piece, in place.
func skip(pieces []piece, size int64) []piece {
	if pieces[0].size == size {
		return pieces[1:]
	}
	pieces[0] = pieces[0].slice(size, pieces[0].size-size)
	return pieces
}
