package asm

import (
	"fmt"

	"hoist/x86"
)

// A Symbol names an object, or a value that objects share. Equal Symbols are the same symbol.
// The fields mean what the caller likes: a name, or a kind of thing and the address it stands for.
type Symbol struct {
	Name string
	Addr x86.Addr
}

// Named returns the symbol with just a name.
func Named(name string) Symbol { return Symbol{Name: name} }

// Keyed returns the symbol of the given kind for an address, such as Keyed("entry", 0x1040).
func Keyed(kind string, addr x86.Addr) Symbol { return Symbol{Name: kind, Addr: addr} }

func (s Symbol) String() string {
	if s.Addr == 0 {
		return s.Name
	}
	return fmt.Sprintf("%s@%#x", s.Name, uint64(s.Addr))
}

// A Label is a handle on an address or another value that may not be known yet.
// It is valid until its Assembler is reset. The zero Label is no label.
type Label int32

// An Expr is a constant, plus at most one label, minus at most one label.
// [Assembler.Define] nests expressions to any depth.
type Expr struct {
	constant int64
	labels   uint64 // the added label, and above it the subtracted one
}

// Const returns the expression with a fixed value.
func Const(v int64) Expr { return Expr{constant: v} }

func newExpr(plus, minus Label, constant int64) Expr {
	return Expr{constant: constant, labels: uint64(uint32(plus)) | uint64(uint32(minus))<<32}
}

// Expr returns the value of l.
func (l Label) Expr() Expr { return l.Plus(0) }

// Plus returns l + n.
func (l Label) Plus(n int64) Expr { return newExpr(l.orInvalid(), 0, n) }

// Minus returns l - m.
func (l Label) Minus(m Label) Expr { return newExpr(l.orInvalid(), m.orInvalid(), 0) }

// orInvalid turns the zero Label into one that is reported, where it would count as address 0.
func (l Label) orInvalid() Label {
	if l == 0 {
		return -1
	}
	return l
}

// Plus returns e + n.
func (e Expr) Plus(n int64) Expr { return Expr{e.constant + n, e.labels} }

func (e Expr) plus() Label   { return Label(e.labels) }
func (e Expr) minus() Label  { return Label(e.labels >> 32) }
func (e Expr) isConst() bool { return e.labels == 0 }
