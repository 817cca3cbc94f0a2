package sys

// RareMark is never read. The runtime's linker finds the calls of Rarely by their stores to it.
var RareMark bool

// Rarely marks a branch of the runtime's fast paths as seldom taken. The linker removes the store,
// and moves the branch out of line.
func Rarely() { RareMark = true }
