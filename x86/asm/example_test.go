package asm_test

import (
	"fmt"
	"log"

	"hoist/x86"
	"hoist/x86/asm"
)

// A load is checked in line, with its slow path in another section.
func Example() {
	report := asm.Named("report")
	a := asm.New(asm.Keyed("function", 0x1040), "hot")
	slow, load := a.NewLabel(), a.NewLabel()
	a.Cmp(asm.Byte(asm.Base(x86.RDI, 7)), asm.Imm(0xf7))
	a.Jcc(x86.CondE, slow)
	a.Bind(load)
	a.Mov(asm.R64(x86.RAX), asm.Qword(asm.Base(x86.RDI, 0)))
	a.Ret()

	a.Section("cold")
	a.Bind(slow)
	a.Call(a.Extern(report))
	a.Jmp(load)
	object, err := a.Finish()
	if err != nil {
		log.Fatal(err)
	}

	linker := asm.Link([]*asm.Object{object})
	linker.Place("hot", 0x2000)
	linker.Place("cold", 0x2020)
	linker.Define(report, 0x2030)
	if err := linker.Resolve(); err != nil {
		log.Fatal(err)
	}
	for _, section := range linker.Sections() {
		code := make([]byte, section.FileSize)
		if err := linker.Write(section.Name, code); err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s: % x\n", section.Name, code)
	}
	fmt.Println("the load is at", linker.Addr(0, a.Locate(load)))
	// Output:
	// hot: 80 7f 07 f7 0f 84 16 00 00 00 48 8b 07 c3
	// cold: e8 0b 00 00 00 e9 e0 ff ff ff
	// the load is at 0x200a
}
