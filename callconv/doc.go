// Package callconv says what System V functions take, give and do.
//
// It takes a cfg.Program and gives two independent things. Summarize is cheap and sound: for
// each function and call it bounds what the callee may do. Recover is a best estimate: the
// parameters and results of each function, and the arguments of each call.
package callconv
