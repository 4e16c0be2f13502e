package prefix

import "iter"

// stretches yields the bounds of each run of indexes below n that are in.
func stretches(n int, in func(int) bool) iter.Seq2[int, int] {
	return func(yield func(from, to int) bool) {
		for from := 0; from < n; from++ {
			to := from
			for to < n && in(to) {
				to++
			}
			if to > from && !yield(from, to) {
				return
			}
			from = to
		}
	}
}

// narrow stores indexes below maxBlocks in a byte each.
func narrow(indexes []int) []uint8 {
	small := make([]uint8, len(indexes))
	for i, index := range indexes {
		small[i] = uint8(index)
	}
	return small
}

func identityOrder(n int) []int {
	order := make([]int, n)
	for i := range order {
		order[i] = i
	}
	return order
}

// lastStaying returns the last block that does not move, or -1.
func lastStaying(moving []bool) int {
	last := len(moving) - 1
	for last >= 0 && moving[last] {
		last--
	}
	return last
}
