package signature

import (
	"hoist/regstate"
	"hoist/x86"
	"hoist/x86/cfg"
)

// The number of arguments of each Linux system call, one digit a call. futex counts as four, since
// most of its operations take no more. The numbers between the two runs are unused.
const (
	syscallArity = "" +
		"3331222336" + "3214403443" + "3215053333" + "3312022130" + "4333663323" + // 0: read
		"2334555003" + "1421334124" + "5332112232" + "1122122123" + "2233312221" + // 50: listen
		"1403011002" + "0002222333" + "3111122243" + "2223112223" + "2322311122" + // 100: times
		"2100321521" + "2101252214" + "2213232154" + "3000000355" + "5444333222" + // 150: munlock
		"2143312153" + "3131005310" + "4434211222" + "4144320635" + "4155234554" + // 200: tkill
		"5320324434" + "5343453433" + "6512364446" + "4632144244" + "2132155455" + // 250: keyctl
		"2545321423" + "6653345332" + "5351336664" + "21564" // 300: fanotify_init
	firstNewSyscall = 424 // pidfd_send_signal
	newSyscallArity = "426435" + "2533223434" + "5654342125" + "4"
)

var syscallArgs = [...]x86.Reg{x86.RDI, x86.RSI, x86.RDX, x86.R10, x86.R8, x86.R9}

// syscallReads returns the registers that a system call reads: only rax if its number is not known.
func (e *extractor) syscallReads(id cfg.InstID) x86.RegSet {
	arity := byte('0')
	switch root, number := e.state.Split(e.state.Reg(id, x86.RAX)); {
	case root != regstate.Zero || number < 0:
	case number < int64(len(syscallArity)):
		arity = syscallArity[number]
	case number >= firstNewSyscall && number-firstNewSyscall < int64(len(newSyscallArity)):
		arity = newSyscallArity[number-firstNewSyscall]
	}
	return x86.Regs(syscallArgs[:arity-'0']...).With(x86.RAX)
}
