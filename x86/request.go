package x86

// RequestCode is a client request as valgrind.h spells it: four rotations of rdi that make two whole
// turns, and xchg rbx, rbx. The processor changes only the flags. A tool reads the request and its five
// arguments at rax, and answers in rdx. Decode gives the whole sequence as one REQUEST.
const RequestCode = "\x48\xc1\xc7\x03\x48\xc1\xc7\x0d\x48\xc1\xc7\x3d\x48\xc1\xc7\x33\x48\x87\xdb"

func isRequest(code []byte) bool {
	return len(code) >= len(RequestCode) && string(code[:len(RequestCode)]) == RequestCode
}

func request(addr Addr) Inst {
	return Inst{
		Addr: addr, Op: REQUEST, Len: uint8(len(RequestCode)),
		Reads: Regs(RAX, RDX), Writes: Regs(RDX), FlagsWritten: CF | OF, FlagsKilled: CF | OF,
	}
}
