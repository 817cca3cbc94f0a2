package memcheck

import (
	"fmt"
	"strings"

	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

func (f Fate) String() string {
	return [...]string{"not required", "discharged", "guarded", "covered", "in place"}[f]
}

func (k GuardKind) String() string {
	return [...]string{"probe", "align", "range", "at-most", "multiple", "no-code"}[k]
}

// String gives the fate, the guard if there is one, and the reason.
func (v Verdict) String() string {
	text := v.Fate.String()
	if v.Guard != NoGuard {
		text += fmt.Sprintf(" by g%d", v.Guard)
	}
	if v.Reason != NoReason {
		text += " (" + v.Reason.String() + ")"
	}
	return text
}

// String gives the guard's claim.
func (g *Guard) String() string {
	switch g.Kind {
	case Probe:
		if g.ByValue {
			return fmt.Sprintf("probe [%s], %d bytes, by value", regstate.ExprOf(g.Mem), g.Size)
		}
		return fmt.Sprintf("probe [%s], %d bytes, at %s", regstate.ExprOf(g.Mem), g.Size, strings.Trim(fmt.Sprint(g.Offsets), "[]"))
	case NoCode:
		return fmt.Sprintf("no-code [%s], %d bytes", regstate.ExprOf(g.Mem), g.Size)
	case Align:
		return fmt.Sprintf("align %s, %d", g.Reg, g.Modulus)
	case Range:
		return "range " + g.Span.String()
	}
	return fmt.Sprintf("%s %s, %#x", g.Kind, g.Test.Value, g.Test.Limit)
}

// Form describes the code that lowering has chosen for a guard, if that is not the plain one.
func (g *Guard) Form() string {
	switch {
	case g.Fusion != Unfused:
		return [...]string{ByComparison: " {compares the result}", ByAlignment: " {aligns the result}", WithLoad: " {with the load}", ByLowByte: " {compares the low byte}"}[g.Fusion]
	case g.Test != nil && g.Test.ByGate:
		return " {implied by the gate}"
	case g.Span != nil && g.Span.Short != nil:
		s := g.Span.Short
		return fmt.Sprintf(" {if %s within %#x, probes %v and from %d*n%+d down by %d}", s.Gate.Value, s.Gate.Allowed, s.Leading, s.Scale, s.Last, s.Gate.Step*s.Scale)
	}
	return ""
}

func (s *Span) String() string {
	text := fmt.Sprintf("%s, length %s", s.Start, s.Length)
	if sweep := s.Sweep; sweep != nil {
		way := "up"
		if sweep.Down {
			way = "down"
		}
		text += fmt.Sprintf(", %s ((%s)>>%d)*(%s)", way, sweep.Steps, sweep.Shift, sweep.Stride)
	}
	if s.Certain {
		text += ", certain"
	}
	return text
}

// Listing returns the disassembly of a function of prog with its plan: the guards on lines of
// their own, and the verdict of each access beside its instruction. It leaves out what is plain
// from the instruction (ReasonDirect). A bar marks the points where the exact copy cannot resume.
func (p *Plan) Listing(prog *cfg.Program) string {
	f := prog.Funcs[p.Func]
	var out strings.Builder
	guard, accesses, reentries, bounds := 0, p.Accesses, p.Reentries, p.Bounds
	for i := range f.Insts {
		id, in := cfg.InstID(i), &f.Insts[i]
		for ; guard < len(p.Guards) && p.Guards[guard].Inst == id; guard++ {
			fmt.Fprintf(&out, "%10s   g%d: %s%s\n", "", guard, &p.Guards[guard], p.whereabouts(f, &p.Guards[guard]))
		}
		for ; len(reentries) > 0 && reentries[0].Inst == id; reentries = reentries[1:] {
			for j := range reentries[0].Guards {
				fmt.Fprintf(&out, "%10s   reenter if %s\n", "", &reentries[0].Guards[j])
			}
		}
		for ; len(bounds) > 0 && bounds[0].Inst == id; bounds = bounds[1:] {
			fmt.Fprintf(&out, "%10s   %s: %s\n", "", &bounds[0], bounds[0].Verdict)
		}
		var verdicts []string
		for ; len(accesses) > 0 && accesses[0].Inst == id; accesses = accesses[1:] {
			if verdict := accesses[0].Address; verdict.Reason != ReasonDirect && !p.OnlyInvalidation {
				verdicts = append(verdicts, verdict.String())
			}
			if verdict := accesses[0].Alignment; verdict.Fate != NotRequired && p.Policy == Strict {
				verdicts = append(verdicts, "alignment "+verdict.String())
			}
			if verdict := accesses[0].Invalidation; verdict.Fate != NotRequired && verdict.Reason != ReasonDirect && p.Invalidation != ByProtection {
				verdicts = append(verdicts, "invalidation "+verdict.String())
			}
			if verdict := accesses[0].Definedness; verdict.Fate != NotRequired {
				verdicts = append(verdicts, "definedness "+verdict.String())
			}
		}
		mark := '|'
		if p.Points[id].Resume {
			mark = ' '
		}
		line := fmt.Sprintf("%10s %c %-44s %s", in.Addr, mark, x86.Format(prog.Image.At(in.Addr), in.Addr), strings.Join(verdicts, "; "))
		out.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return out.String()
}

func (p *Plan) whereabouts(f *cfg.Func, g *Guard) (text string) {
	if g.From != cfg.NoBlock {
		text = fmt.Sprintf(" (coming from %s)", f.Insts[f.Blocks[g.From].Last()].Addr)
	}
	if p.Points[g.Inst].LiveFlags != 0 {
		text += " (flags live)"
	}
	return text + g.Form()
}
