package unwind

import (
	"errors"
	"fmt"
)

// A source is a decoded FDE that can be rewritten.
type source struct {
	fde      *FDE
	rows     Rows
	sites    []CallSite
	handlers handlers

	hasComputedRegs bool // some register is in another, or is given by an expression
}

// Rewritable returns nil if the FDE's tables can be written anew for code at another address,
// and otherwise the reason why not.
func (f *FDE) Rewritable() error {
	rows := rowBuffers.Get().(*Rows)
	defer rowBuffers.Put(rows)
	s := source{rows: *rows}
	err := s.load(f)
	*rows = s.rows
	return err
}

// load decodes f, reusing the memory of the rows.
func (s *source) load(f *FDE) (err error) {
	*s = source{rows: s.rows[:0]}
	if s.rows, err = f.AppendRows(s.rows); err != nil {
		return err
	}
	if err := s.checkRules(f); err != nil {
		return f.wrap("unwind rules", err)
	}
	if f.LSDA != 0 {
		l := f.readLSDA()
		s.sites, s.handlers = l.sites, l.handlers()
		if l.err != nil {
			return f.wrap("exception table", l.err)
		}
	}
	s.fde = f
	return nil
}

func (s *source) checkRules(f *FDE) error {
	if f.CIE.unknown != 0 {
		return fmt.Errorf("unknown augmentation %q", f.CIE.unknown)
	}
	if f.CIE.returnColumn != uint64(RIP) {
		return fmt.Errorf("the return address is in column %d", f.CIE.returnColumn)
	}
	for i := range s.rows {
		row := &s.rows[i]
		if row.CFA.Kind == Unspecified {
			return errors.New("the CFA is not defined")
		}
		if err := f.checkRule(row.CFA); err != nil {
			return err
		}
		for _, rule := range &row.Regs {
			if rule.Kind < Register {
				continue
			}
			s.hasComputedRegs = true
			if err := f.checkRule(rule); err != nil {
				return err
			}
		}
	}
	return nil
}

// maxExpression bounds the bytes of an expression, which may be copied once for every span.
const maxExpression = 256

func (f *FDE) checkRule(rule Rule) error {
	if rule.Kind == Register {
		if rule.Reg == RIP {
			return errors.New("a rule depends on rip")
		}
		return nil
	}
	expr := f.Expression(rule)
	if len(expr) > maxExpression {
		return fmt.Errorf("an expression is longer than %d bytes", maxExpression)
	}
	var scratch [32]byte
	_, err := appendShifted(scratch[:0], expr, 0)
	return err
}
