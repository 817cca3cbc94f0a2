package asm

// Pushf adds pushfq.
func (a *Assembler) Pushf() { a.fixed("\x9c") }

// Popf adds popfq.
func (a *Assembler) Popf() { a.fixed("\x9d") }

// Lahf adds lahf.
func (a *Assembler) Lahf() { a.fixed("\x9f") }

// Sahf adds sahf.
func (a *Assembler) Sahf() { a.fixed("\x9e") }

// Cld adds cld.
func (a *Assembler) Cld() { a.fixed("\xfc") }

// Ret adds ret.
func (a *Assembler) Ret() { a.fixed("\xc3") }

// Syscall adds syscall.
func (a *Assembler) Syscall() { a.fixed("\x0f\x05") }

// Ud2 adds ud2.
func (a *Assembler) Ud2() { a.fixed("\x0f\x0b") }

// Int3 adds int3.
func (a *Assembler) Int3() { a.fixed("\xcc") }

// Nop adds a nop of one byte.
func (a *Assembler) Nop() { a.fixed("\x90") }

// Endbr64 adds endbr64.
func (a *Assembler) Endbr64() { a.fixed("\xf3\x0f\x1e\xfa") }

// RepMovsb adds rep movsb.
func (a *Assembler) RepMovsb() { a.fixed("\xf3\xa4") }

// RepStosb adds rep stosb.
func (a *Assembler) RepStosb() { a.fixed("\xf3\xaa") }
