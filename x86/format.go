package x86

import (
	"fmt"
	"strings"

	"golang.org/x/arch/x86/x86asm"
)

// Format returns the instruction at the start of code in Intel syntax, or "(bad)".
// Branch targets and rip-relative operands appear as absolute addresses.
func Format(code []byte, addr Addr) string {
	if isRequest(code) {
		return REQUEST.String()
	}
	var e encoding
	if e.scan(code) != nil {
		return "(bad)"
	}
	in, n, ok := e.template() // Inst does not keep the numbers of x87, MMX and segment registers
	if !ok {
		return "(bad)"
	}
	e.place(&in, addr)
	text := in.mnemonic()
	if e.lock {
		text = "lock " + text
	}
	if operands := in.formatOperands(&e, &n); len(operands) > 0 {
		text += " " + strings.Join(operands, ", ")
	}
	return text
}

func (in *Inst) mnemonic() string {
	name := in.Op.String()
	switch in.Op {
	case JCC, CMOVCC, SETCC:
		name = strings.TrimSuffix(name, "cc") + in.Cond.String()
	case MOVS, CMPS, STOS, LODS, SCAS:
		name += sizeNames[in.elem][:1]
	}
	switch {
	case in.Is(Rep):
		return "rep " + name
	case in.Is(RepNE):
		return "repne " + name
	case in.Is(NoTrack):
		return "notrack " + name
	}
	return name
}

func (in *Inst) formatOperands(e *encoding, n *named) []string {
	if in.Args[0].Kind == KindNone {
		return nil
	}
	var operands []string
	immediates, lastRegister := in.immediates(e), 0
	for i, arg := range n.args {
		switch arg := arg.(type) {
		case x86asm.Reg:
			operands, lastRegister = append(operands, registerText(arg)), i
		case x86asm.Mem:
			operands = append(operands, in.formatMem(in.Args[i].Size, e, n))
		case x86asm.Rel:
			operands = append(operands, in.Target().String())
		case x86asm.Imm:
			operands = append(operands, fmt.Sprintf("%#x", immediates[0]))
			immediates = immediates[1:]
		}
	}
	if in.Mask != NoReg {
		operands[0] += "{" + in.Mask.String() + "}"
	}
	if in.Is(Zeroing) {
		operands[0] += "{z}"
	}
	if e.rounds() {
		operands[lastRegister] += in.rounding(e)
	}
	return operands
}

// immediates separates the values in Imm.
func (in *Inst) immediates(e *encoding) []int64 {
	switch {
	case e.immKind == immEnter || e.immKind == immPair:
		return []int64{in.Imm & 0xFFFF, in.Imm >> 16}
	case in.Args[3].Kind == KindReg || in.Args[3].Kind == KindMem: // the top half names a register
		return []int64{in.Imm & 15}
	}
	return []int64{in.Imm}
}

func (in *Inst) rounding(e *encoding) string {
	if tables().effects[in.Op].is(canRound) {
		return [...]string{"{rn-sae}", "{rd-sae}", "{ru-sae}", "{rz-sae}"}[e.vectorLen]
	}
	return "{sae}"
}

var sizeNames = map[uint8]string{
	1: "byte", 2: "word", 4: "dword", 8: "qword", 10: "tbyte", 16: "xmmword", 32: "ymmword", 64: "zmmword",
}

func (in *Inst) formatMem(size uint8, e *encoding, n *named) string {
	m := in.Mem
	var terms []string
	if m.Base.IsGPR() {
		terms = append(terms, registerText(registerName(m.Base, e.addressSize())))
	}
	if m.Index != NoReg {
		indexSize := e.addressSize()
		if m.Index.IsVector() {
			indexSize = max(16, int(in.lanes)*int(in.operandAccess().IndexSize))
		}
		terms = append(terms, fmt.Sprintf("%s*%d", registerText(registerName(m.Index, indexSize)), m.Scale))
	}
	sum := strings.Join(terms, "+")
	switch {
	case m.Base == RIP:
		sum = "rel " + Addr(m.Disp).String()
	case sum == "":
		sum = Addr(m.Disp).String()
	case m.Disp != 0:
		sum += fmt.Sprintf("%+#x", m.Disp)
	}
	text := [...]string{NoSeg: "", FS: "fs:", GS: "gs:"}[m.Seg] + "[" + sum + "]"
	if name := sizeNames[size]; name != "" {
		text = name + " ptr " + text
	}
	if n.bcst != 0 {
		text += fmt.Sprintf("{1to%d}", n.memSize/n.bcst)
	}
	return text
}

// registerText spells a register as Intel's manuals do.
func registerText(r x86asm.Reg) string {
	name := strings.ToLower(r.String())
	switch {
	case x86asm.SPB <= r && r <= x86asm.DIB:
		return name[:2] + "l"
	case x86asm.R8L <= r && r <= x86asm.R15L:
		return strings.TrimSuffix(name, "l") + "d"
	case x86asm.F0 <= r && r <= x86asm.F7:
		return "st(" + name[1:] + ")"
	case x86asm.M0 <= r && r <= x86asm.M7:
		return "m" + name
	case x86asm.X0 <= r && r <= x86asm.Z31:
		return name[:1] + "mm" + name[1:]
	}
	return name
}
