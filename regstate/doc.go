// Package regstate says what each register and stack slot of a function holds.
//
// It takes a cfg.Func and what is known of its callees. It gives a State: liveness, a Value for
// each general register before each instruction, and a Descriptor for each memory access. Values
// are numbered, so two registers that hold the same Value hold the same bits.
package regstate
