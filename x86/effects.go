package x86

import (
	"fmt"
	"strconv"
	"strings"
)

// role is what an instruction does with an operand. The values are the letters of effects.txt.
type role byte

const (
	roleRead    role = 'r'
	roleWrite   role = 'w'
	roleModify  role = 'x'
	roleDest    role = 'd' // modified in the legacy encoding, written in the others
	roleAddress role = 'a' // the address is formed but not accessed
	roleIgnored role = '-'
)

// trait is a property of an operation that guides describe and does not appear in Inst.
type trait uint32

const (
	lockable trait = 1 << iota
	clearsSelf
	countsShift
	stringOp
	stackOp
	alignsAlways
	alignsNever
	canRound
	canSuppress
	ignoresMask
	shiftsVector
	distinctDest
	no66
	unmaskable
	tiles
	blends
	signMask
	vectorIndex
	x87Environment
	opaque
)

var traitNames = map[string]trait{
	"lock": lockable, "zero": clearsSelf, "shift": countsShift, "string": stringOp, "stack": stackOp,
	"aligned": alignsAlways, "unaligned": alignsNever, "round": canRound, "sae": canSuppress, "whole": ignoresMask,
	"count": shiftsVector, "distinct": distinctDest, "np": no66, "nomask": unmaskable,
	"tile": tiles, "blend": blends, "signmask": signMask, "vsib": vectorIndex, "env": x87Environment, "opaque": opaque,
}

var attrNames = map[string]Attr{
	"fence": Fence, "pause": Pause, "loads": ReadsMem, "stores": WritesMem, "packs": packsLanes,
}

var flowNames = map[string]Flow{"jump": Jump, "branch": Branch, "call": Call, "return": Return, "stop": Stop}

// effect is one row of effects.txt.
type effect struct {
	roles                   string
	reads, writes           RegSet
	flagsRead, flagsWritten Flags
	attr                    Attr
	traits                  trait
	flow                    Flow
	memSize                 int // if not 0, replaces the size that x86asm gives
	lane                    int
	foldsTo                 Op
}

func (f *effect) is(t trait) bool { return f.traits&t != 0 }

// role returns the role of operand i. Those that a row does not list are read.
func (f *effect) role(i int) role {
	if i < len(f.roles) {
		return role(f.roles[i])
	}
	return roleRead
}

// laneSize returns the size of an element in memory. Unless the row gives it, W does.
func (f *effect) laneSize(e *encoding) int {
	if f.lane != 0 {
		return f.lane
	}
	return e.operandSize()
}

// addEffect adds one row of effects.txt.
func (t *tableSet) addEffect(columns [3]string) error {
	f := &effect{roles: columns[1]}
	for note := range strings.FieldsSeq(columns[2]) {
		if err := t.parseNote(f, note); err != nil {
			return err
		}
	}
	for _, name := range expand(columns[0]) {
		op, known := t.ops[name]
		if !known || t.effects[op] != nil {
			return fmt.Errorf("%s is unknown or listed twice", name)
		}
		t.effects[op] = f
	}
	return nil
}

func (t *tableSet) parseNote(f *effect, note string) (err error) {
	switch key, value, _ := strings.Cut(note, "="); {
	case key == "r" || key == "w" || key == "x":
		regs, flags, err := parseState(value)
		if key != "w" {
			f.reads, f.flagsRead = f.reads|regs, f.flagsRead|flags
		}
		if key != "r" {
			f.writes, f.flagsWritten = f.writes|regs, f.flagsWritten|flags
		}
		return err
	case key == "size":
		f.memSize, err = strconv.Atoi(value)
	case key == "lane":
		f.lane, err = strconv.Atoi(value)
	case key == "as" && t.ops[value] != 0:
		f.foldsTo = t.ops[value]
	case traitNames[key] != 0:
		f.traits |= traitNames[key]
	case attrNames[key] != 0:
		f.attr |= attrNames[key]
	case flowNames[key] != Next:
		f.flow = flowNames[key]
	default:
		err = fmt.Errorf("unknown note %q", note)
	}
	return err
}

// parseState parses a list of registers and flags.
func parseState(list string) (regs RegSet, flags Flags, err error) {
	for name := range strings.SplitSeq(list, ",") {
		r, f := stateNamed(name)
		if r == 0 && f == 0 {
			return 0, 0, fmt.Errorf("unknown register or flag %q", name)
		}
		regs, flags = regs|r, flags|f
	}
	return regs, flags, nil
}

func stateNamed(name string) (RegSet, Flags) {
	switch name {
	case "status":
		return 0, StatusFlags
	case "v0-15":
		return (1<<16 - 1) << V0, 0
	case "extended":
		return AllRegs &^ GPRs, 0
	}
	for i, flag := range flagNames {
		if flag == name {
			return 0, 1 << i
		}
	}
	for r := range AllRegs.All() {
		if r.String() == name {
			return Regs(r), 0
		}
	}
	return 0, 0
}
