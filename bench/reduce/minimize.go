package reduce

import "slices"

// minimize returns a subset of items that passes the test, and would not without any one of its
// members. The whole must pass. It tries to drop ever shorter runs, so that finding k culprits
// among n takes about 2k·log n trials.
func minimize[T any](items []T, announce func(left int), passes func([]T) (bool, error)) ([]T, error) {
	announce(len(items))
	for run := len(items); run > 0 && len(items) > 0; {
		before := len(items)
		for start := 0; start < len(items); {
			rest := slices.Concat(items[:start], items[min(start+run, len(items)):])
			if passed, err := passes(rest); err != nil {
				return nil, err
			} else if passed {
				items = rest
				announce(len(items))
			} else {
				start += run
			}
		}
		// Dropping one member may free an earlier one, so the last round repeats until nothing goes.
		if run > 1 {
			run = (min(run, len(items)) + 1) / 2
		} else if len(items) == before {
			break
		}
	}
	return items, nil
}
