// Package memcheck decides which checks a function's memory accesses need, and where they go.
//
// It takes a cfg.Program and gives a Plan for each function: plain data that says what became of
// each access, and lists the guards that stand in for the checks. It emits no code.
// passes.go has the pipeline.
package memcheck
