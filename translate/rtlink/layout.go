package rtlink

import (
	"errors"

	"hoist/translate/rtlink/extract"
	"hoist/x86"
	"hoist/x86/asm"
)

// Go has no way to say which branch is likely, and its guesses gave the common malloc ten
// taken branches. So a function that calls sys.Rarely is laid out again: the common path falls through,
// and Go's nops are left out.

// rareMark is the variable to which sys.Rarely stores.
const rareMark = "hoist/internal/sys.RareMark"

// A block is a basic block of a compiled function, without the jump or branch that ends it.
type block struct {
	insts       []x86.Inst
	next, taken *block // nil where there is no such edge
	cond        x86.Cond
	isMarked    bool
	label       asm.Label
	isPlaced    bool
}

// isRare reports whether a block has the mark, or can only lead to one that has.
func (k *block) isRare() bool {
	const longestChain = 8
	for range longestChain {
		if k.isMarked || k.taken != nil || k.next == nil {
			break
		}
		k = k.next
	}
	return k.isMarked
}

// destination skips the blocks that would hold only a jump.
func (k *block) destination() *block {
	for len(k.insts) == 0 && k.taken == nil && k.next != nil {
		k = k.next
	}
	return k
}

// splitBlocks returns the entry of a function's flow graph. relocs has its relocations by instruction.
func (b *builder) splitBlocks(symbol extract.Symbol) (entry *block, relocs map[x86.Addr]extract.Reloc, err error) {
	var insts []x86.Inst
	blocks, relocs := map[x86.Addr]*block{}, map[x86.Addr]extract.Reloc{}
	startAt := func(a x86.Addr) *block {
		if blocks[a] == nil {
			blocks[a] = &block{label: b.NewLabel()}
		}
		return blocks[a]
	}
	for at := x86.Addr(0); int(at) < len(symbol.Data); at = insts[len(insts)-1].End() {
		in, err := x86.Decode(symbol.Data[at:], at)
		if err != nil {
			return nil, nil, err
		}
		for _, r := range symbol.Relocs {
			if int(at) <= r.Offset && r.Offset < int(in.End()) {
				relocs[at] = r
			}
		}
		if _, leaves := relocs[at]; in.Flow == x86.IndirectJump || in.Flow == x86.Jump && leaves {
			return nil, nil, errors.New("a function with a jump table or a tail call cannot use sys.Rarely")
		} else if in.Flow == x86.Jump || in.Flow == x86.Branch {
			startAt(in.Target())
		}
		insts = append(insts, in)
	}
	k := startAt(0)
	for _, in := range insts {
		switch {
		case relocs[in.Addr].Target == rareMark:
			k.isMarked = true
		case in.Flow == x86.Branch:
			k.taken, k.cond = blocks[in.Target()], in.Cond
		case in.Op != x86.NOP && in.Flow != x86.Jump:
			k.insts = append(k.insts, in)
		}
		goesOn := in.Flow == x86.Next || in.IsCall()
		if goesOn && blocks[in.End()] == nil {
			continue
		}
		if in.Flow == x86.Jump {
			k.next = blocks[in.Target()]
		} else if goesOn || in.Flow == x86.Branch {
			k.next = startAt(in.End())
		}
		k = startAt(in.End())
	}
	return blocks[0], relocs, nil
}

// straightened emits a function as traces, each of which follows the likelier edges until it meets an earlier one.
func (b *builder) straightened(symbol extract.Symbol) error {
	entry, relocs, err := b.splitBlocks(symbol)
	if err != nil {
		return err
	}
	common, rare := []*block{entry}, []*block{}
	for len(common)+len(rare) > 0 {
		var k *block
		if len(common) > 0 {
			k, common = common[0], common[1:]
		} else {
			k, rare = rare[0], rare[1:]
		}
		for k != nil && !k.isPlaced {
			k.isPlaced = true
			b.Bind(k.label)
			for _, in := range k.insts {
				if r, refers := relocs[in.Addr]; refers {
					b.code(symbol.Data[in.Addr:in.End()], int(in.Addr), r)
				} else {
					b.Bytes(symbol.Data[in.Addr:in.End()])
				}
			}
			next, taken, cond := k.next, k.taken, k.cond
			if taken != nil {
				if !taken.destination().isPlaced && !taken.isRare() && (next.isRare() || next.destination().isPlaced) {
					next, taken, cond = taken, next, cond.Negate()
				}
				if b.Jcc(cond, taken.destination().label); taken.isRare() {
					rare = append(rare, taken.destination())
				} else {
					common = append(common, taken.destination())
				}
			}
			if k = next; k != nil {
				if k = k.destination(); k.isPlaced {
					b.Jmp(k.label)
				}
			}
		}
	}
	return nil
}
