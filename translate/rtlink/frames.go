package rtlink

import (
	"fmt"
	"slices"

	"hoist/abi"
	"hoist/x86"
	"hoist/x86/unwind"
)

// describeFrame returns the unwind entry of a linked function, and adds its rules.
func (r *Runtime) describeFrame(decoder *x86.Decoder, name string, start, end x86.Addr) (*unwind.Fragment, error) {
	code := r.Image[start:end]
	if name == signalFrame {
		return unwind.SignalReturn(uint32(len(code))), nil
	}
	if name == reportStub || name == abortStub {
		return debuggerFrame(len(code)), nil
	}
	rows, err := frameRows(decoder, code)
	if err != nil {
		return nil, err
	}
	for _, row := range slices.Backward(rows) {
		rule := abi.NewRule(abi.FromSP, int64(row.CFA.Offset), -int64(row.Regs[unwind.RBP].Offset))
		r.Rules = append(r.Rules, abi.RuntimeRule{Start: abi.Addr(start + row.Addr), Rule: rule})
	}
	return new(unwind.Encoder).EncodeRows(uint32(len(code)), rows), nil
}

// frameRows derives a function's unwind rows from its instructions. Go and the thunks have one prologue,
// so code that no earlier instruction leads to has the full frame.
func frameRows(decoder *x86.Decoder, code []byte) (rows unwind.Rows, err error) {
	row, whole := unwind.EntryRow(), unwind.EntryRow()
	atTargets := map[x86.Addr]unwind.Row{}
	for offset, fallsThrough := x86.Addr(0), true; int(offset) < len(code); {
		in, err := decoder.Decode(code[offset:], offset)
		if err != nil {
			return nil, err
		}
		if known, isTarget := atTargets[offset]; isTarget {
			row = known
		} else if !fallsThrough {
			row = whole
		}
		if n := len(rows); n == 0 || rows[n-1].CFA != row.CFA || rows[n-1].Regs != row.Regs {
			row.Addr = offset
			rows = append(rows, row)
		}
		if err := applyToFrame(&row, &in); err != nil {
			return nil, err
		}
		if row.CFA.Offset > whole.CFA.Offset {
			whole = row
		}
		if in.Flow == x86.Jump || in.Flow == x86.Branch {
			atTargets[in.Target()] = row
		}
		offset, fallsThrough = in.End(), in.Flow == x86.Next || in.Flow == x86.Branch || in.IsCall()
	}
	return rows, nil
}

// applyToFrame takes a pushed register to be saved, since the runtime pushes for no other reason.
func applyToFrame(row *unwind.Row, in *x86.Inst) error {
	const word = 8
	depth, reg := &row.CFA.Offset, in.Args[0].Reg
	switch growth, known := in.StackGrowth(); {
	case known:
		if *depth += int32(growth); in.Op == x86.PUSH && reg.IsGPR() && reg != x86.RSP {
			row.Regs[unwind.RegOf(reg)] = unwind.Rule{Kind: unwind.Offset, Offset: -*depth}
		} else if in.Op == x86.POP && reg.IsGPR() {
			row.Regs[unwind.RegOf(reg)] = unwind.Rule{}
		}
	case in.Op == x86.LEAVE:
		*depth, row.Regs[unwind.RBP] = word, unwind.Rule{}
	default:
		return fmt.Errorf("%v moves rsp by an unknown amount", in.Op)
	}
	return nil
}
