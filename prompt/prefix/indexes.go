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

// indexes lists the numbers from up to to.
func indexes(from, to int) []int {
	list := make([]int, to-from)
	for i := range list {
		list[i] = from + i
	}
	return list
}

// lastStaying returns the last block that does not move, or -1.
func lastStaying(moving []bool) int {
	last := len(moving) - 1
	for last >= 0 && moving[last] {
		last--
	}
	return last
}
