// Package asm is an x86-64 assembler and linker with a Go API.
//
// An [Assembler] takes instructions and data, one method a mnemonic with the destination first,
// and gives an [Object]. It chooses the encodings that GNU as chooses, and allocates nothing per
// instruction. A [Linker] takes objects and an address for each section, and gives their bytes.
//
// Whatever has an address is a [Label]: a place in a section, a fixed address, a [Symbol] of
// another object, or the value of an [Expr]. Labels belong to one object; symbols join objects.
//
// No method stops at a mistake. [Assembler.Finish] and [Linker.Resolve] return all that they
// found as [Errors], each with its position.
package asm
