// Package reuse lets an analysis keep its slices from one function to the next.
package reuse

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
