package sim

// entry is an item of a heap: a flow at a time, or a link at a fair share.
type entry struct {
	key     float64
	id      int32
	version uint32
}

// heap is a binary heap, least key first. container/heap would box every
// entry, and these are the simulator's innermost loops.
type heap []entry

func (h *heap) push(e entry) {
	*h = append(*h, e)
	s, i := *h, len(*h)-1
	for ; i > 0 && s[(i-1)/2].key > e.key; i = (i - 1) / 2 {
		s[i] = s[(i-1)/2]
	}
	s[i] = e
}

func (h *heap) pop() entry {
	s := *h
	top, last := s[0], s[len(s)-1]
	s = s[:len(s)-1]
	*h = s
	for i := 0; i < len(s); {
		child := 2*i + 1
		if child+1 < len(s) && s[child+1].key < s[child].key {
			child++
		}
		if child >= len(s) || s[child].key >= last.key {
			s[i] = last
			break
		}
		s[i], i = s[child], child
	}
	return top
}
