package sys

var rare bool

// Rarely marks a branch of the runtime's fast paths as seldom taken. The runtime's linker removes the
// store, and moves the branch out of line.
func Rarely() { rare = true }
