package x86

import (
	"slices"
	"strings"
	"testing"
)

// complete checks that whatever we refuse and Zydis accepts is no instruction for a program to use.
func (s *sweep) complete(t *testing.T) {
	refused := slices.DeleteFunc(slices.Clone(s.codes), func(code []byte) bool {
		_, err := Decode(code, 0)
		return err == nil
	})
	wrong := disagreements{}
	for code, z := range askZydis(t, refused) {
		if z.Len != 0 && !z.Privileged && !z.XeonPhi && !mayBeRefused(code, z) {
			wrong.add("refused "+cString(z.Mnemonic[:]), code[:z.Len], "Zydis accepts it")
		}
	}
	wrong.report(t)
}

func mayBeRefused(code []byte, z *zydisInst) bool {
	var e encoding
	e.scan(code)
	name, category := cString(z.Mnemonic[:]), cString(z.Category[:])
	switch {
	case z.Far, strings.HasPrefix(name, "iret"), name == "uiret", name == "sysenter":
		return true // they leave for code that cannot be followed
	case e.operandSize() == 2 && (strings.HasSuffix(category, "_BR") || category == "CALL" || category == "RET" || name == "movsxd"):
		return true // Intel's and AMD's processors disagree
	case e.scheme == xop && strings.Contains(name, "lwp"):
		return true // Linux never turns it on
	}
	// Zydis does not mark these as privileged.
	return slices.Contains([]string{"VTX", "SYSTEM", "SYSRET", "SGX", "PCONFIG", "LEGACY", "ENQCMD"}, category) && tables().effects[tables().ops[name]] == nil
}
