// Package bench measures a command natively, under hoist and under other checkers. It takes a
// Subject and a list of Variants, runs them in turn, and gives each one's time, memory and checks,
// having made sure that all of them did the same work.
package bench
