package memcheck_test

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"log"

	"hoist/memcheck"
	"hoist/memcheck/verify"
	"hoist/x86/cfg"
	"hoist/x86/image"
)

// This takes an executable from its bytes to a plan that has been proved. With a file at hand,
// image.Open replaces image.Parse.
func Example() {
	img, err := image.Parse(executable([]byte{
		0x48, 0x8b, 0x07, //       mov rax, [rdi]
		0x48, 0x03, 0x47, 0x08, // add rax, [rdi+8]
		0x48, 0x89, 0x07, //       mov [rdi], rax
		0xc3, //                   ret
	}))
	if err != nil {
		log.Fatal(err)
	}
	prog, err := cfg.Recover(img)
	if err != nil {
		log.Fatal(err)
	}

	worker := memcheck.NewPlanner(prog, memcheck.Options{Level: memcheck.Full}).NewWorker()
	verifier := verify.New(prog)
	for _, f := range prog.Funcs {
		plan := worker.Plan(f)
		if err := verifier.Verify(plan); err != nil {
			log.Fatal(f, ": ", err)
		}
		for id, guard := range plan.Guards {
			fmt.Printf("before %v, g%d: %v\n", f.Insts[guard.Inst].Addr, id, &guard)
		}
		for _, access := range plan.Accesses {
			fmt.Printf("access at %v: %v\n", f.Insts[access.Inst].Addr, access.Address)
		}
	}
	// Output:
	// before 0x400078, g0: probe [rdi], 16 bytes, at 0 15
	// access at 0x400078: guarded by g0
	// access at 0x40007b: covered by g0 (merge)
	// access at 0x40007f: covered by g0 (repeat)
	// access at 0x400082: discharged (direct)
}

// executable wraps machine code in the smallest ELF file that runs it.
func executable(code []byte) []byte {
	const base, headerSize, segmentSize = 0x400000, 64, 56
	header := elf.Header64{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)},
		Type:  uint16(elf.ET_EXEC), Machine: uint16(elf.EM_X86_64), Version: uint32(elf.EV_CURRENT),
		Entry: base + headerSize + segmentSize, Ehsize: headerSize, Phoff: headerSize, Phentsize: segmentSize, Phnum: 1,
	}
	size := uint64(headerSize + segmentSize + len(code))
	segment := elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_X), Vaddr: base, Filesz: size, Memsz: size, Align: 4096}
	file, err := binary.Append(nil, binary.LittleEndian, struct {
		elf.Header64
		elf.Prog64
	}{header, segment})
	if err != nil {
		log.Fatal(err)
	}
	return append(file, code...)
}
