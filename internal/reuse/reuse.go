// Package reuse lets an analysis keep its slices from one function to the next.
package reuse

import "slices"

// Zeroed returns n zero elements, in buf's memory if that is large enough.
func Zeroed[T any](buf []T, n int) []T {
	buf = Resized(buf, n)
	clear(buf)
	return buf
}

// Resized is Zeroed for a caller that will set every element.
func Resized[T any](buf []T, n int) []T {
	if cap(buf) < n {
		return make([]T, n, n+n/4)
	}
	return buf[:n]
}

// Extend adds an element, which the caller must set, and returns it. Unlike append it copies nothing
// through the stack, and it doubles a large buffer too.
func Extend[T any](buf *[]T) *T {
	n := len(*buf)
	if n == cap(*buf) {
		*buf = slices.Grow(*buf, max(n, 16))
	}
	*buf = (*buf)[:n+1]
	return &(*buf)[n]
}
