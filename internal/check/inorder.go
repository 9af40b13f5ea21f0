package check

import "iter"

// window is how many objects are in flight. Parsing is serial and a third of
// the work, so more would cost memory and gain nothing.
const window = 16

// inOrder yields work's result for each pair, in order, while later pairs are
// being read and worked on.
func inOrder[K, V, R any](pairs iter.Seq2[K, V], work func(K, V) R) iter.Seq[R] {
	return func(yield func(R) bool) {
		var pending []chan R
		for k, v := range pairs {
			result := make(chan R, 1)
			go func() { result <- work(k, v) }()
			if pending = append(pending, result); len(pending) < window {
				continue
			}
			if !yield(<-pending[0]) {
				return
			}
			pending = pending[1:]
		}
		for _, result := range pending {
			if !yield(<-result) {
				return
			}
		}
	}
}
