package regstate

import (
	"math"
	"math/bits"

	"hoist/x86"
	"hoist/x86/cfg"
)

// Registers holds the value of each general register, by Var.
type Registers = [numRegs]Value

// Before returns the registers before an instruction.
func (s *State) Before(id cfg.InstID) *Registers { return &s.before[id] }

// AtEnd returns the registers after the last instruction of a block.
func (s *State) AtEnd(b cfg.BlockID) *Registers { return (*Registers)(s.row(s.out, b)) }

// Operand returns a memory operand that names root+offset in terms of the usable ones of regs.
func (s *State) Operand(regs *Registers, usable x86.RegSet, root Value, offset int64) (mem x86.Mem, ok bool) {
	mem.Disp = offset
	hold := func(v Value, scale int64) x86.Reg {
		for i, held := range regs {
			if r, c := s.Split(held); r == v && varsOf(usable).has(Var(i)) && Var(i) != rsp && c == int64(int32(c)) {
				mem.Disp -= c * scale
				return x86.GPR(i)
			}
		}
		return x86.NoReg
	}
	mem.Base = hold(root, 1)
	if l := s.Linear(root); mem.Base == x86.NoReg {
		if l.Scale != 1 && l.Scale != 2 && l.Scale != 4 && l.Scale != 8 {
			return mem, false
		}
		mem.Disp += l.Const // a root keeps an offset that is too large to split off
		mem.Base, mem.Index, mem.Scale = hold(l.Base, 1), hold(l.Index, l.Scale), uint8(l.Scale)
		if mem.Base == x86.NoReg || mem.Index == x86.NoReg {
			return mem, false
		}
	}
	return mem, -1<<30 < mem.Disp && mem.Disp < 1<<30
}

// Locator finds expressions for values from what the registers and slots hold at the end of a block.
// The zero value is ready for Reset.
type Locator struct {
	state  *State
	places []location
}

type location struct {
	term  Term // with no Coef
	value Value
	sum   Sum
}

// Reset points l at the end of block b. Expressions will name only usable registers.
func (l *Locator) Reset(s *State, b cfg.BlockID, usable x86.RegSet) {
	l.state, l.places = s, l.places[:0]
	vars := s.row(s.out, b)
	for i, v := range vars {
		if v == unnamed || Var(i) == rsp || s.Linear(v).IsConst() {
			continue
		}
		place, ok := location{value: v, sum: s.Expand(v)}, true
		if i < numRegs {
			place.term.Reg = x86.GPR(i)
		} else if place.term, ok = s.slotTerm(vars, s.slots[i-numRegs]); s.slots[i-numRegs].size == 4 {
			place.term.Ext = Zero32
		}
		if ok && usable.Has(place.term.Reg) {
			l.places = append(l.places, place)
		}
	}
}

func (s *State) slotTerm(vars []Value, at slot) (Term, bool) {
	for _, v := range [...]Var{rbp, rsp} {
		base, ok := s.slotAt(vars[v], 0)
		if disp := at.offset - base.offset; ok && base.area == at.area && math.MinInt32/2 < disp && disp < math.MaxInt32/2 {
			return Term{Reg: x86.GPR(int(v)), Slot: true, Disp: int32(disp)}, true
		}
	}
	return Term{}, false
}

// Express returns an expression for a sum. It eliminates the newest value first, as in Gauss's method.
func (l *Locator) Express(sum Sum) (expr Expr, ok bool) {
	const maxTerms = 5
	for sum.n > 0 && sum.Valid() && len(expr.Terms) < maxTerms {
		var term Term
		if term, sum, ok = l.eliminate(sum); !ok {
			return expr, false
		}
		expr.Terms = append(expr.Terms, term)
	}
	expr.Const = sum.Const
	return expr, sum.IsConst()
}

// eliminate returns a term that accounts for the last addend of sum, and what is left.
func (l *Locator) eliminate(sum Sum) (best Term, rest Sum, ok bool) {
	last := sum.terms[sum.n-1]
	for i := range l.places {
		place := &l.places[i]
		for _, a := range place.sum.Addends() {
			if a.Value != last.Value {
				continue
			}
			k, divides := quotient(last.Coef, a.Coef)
			if left := sum.Plus(place.sum, -k); divides && left.Valid() && (!ok || left.n < rest.n) {
				best, rest, ok = place.term, left, true
				best.Coef = k
			}
		}
	}
	if ok && rest.n < sum.n {
		return best, rest, true
	}
	if term, found := l.extension(last.Value); found {
		term.Coef = last.Coef
		sum.add(last.Value, -last.Coef)
		return term, sum, true
	}
	return best, rest, ok
}

// extension finds v as the low half of something that is held, widened.
func (l *Locator) extension(v Value) (Term, bool) {
	s := l.state
	ext := s.extensionOf(v)
	if ext == Whole && s.nodes[v].Max > math.MaxUint32 {
		return Term{}, false
	}
	want := s.unextended(v)
	for i := range l.places {
		held := s.low(s.Linear(l.places[i].value))
		bias := want.Const - held.Const
		if held.Const = want.Const; held == want {
			term := l.places[i].term
			term.Ext, term.Bias = max(ext, Zero32), int32(bias)
			return term, true
		}
	}
	return Term{}, false
}

// quotient solves k*d == n in wrapping arithmetic.
func quotient(n, d int64) (k int64, ok bool) {
	if n%d == 0 {
		return n / d, true
	}
	twos := bits.TrailingZeros64(uint64(d))
	return n >> twos * Inverse(d>>twos), bits.TrailingZeros64(uint64(n)) >= twos
}

// Inverse returns the number whose wrapping product with odd is 1, by Newton's method.
func Inverse(odd int64) int64 {
	x := odd
	for range 5 {
		x *= 2 - odd*x
	}
	return x
}
