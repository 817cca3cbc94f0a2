package hooks

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"hoist/x86"
)

// An Allocator gives the addresses of malloc and its companions in a program that has no symbols.
type Allocator map[string]x86.Addr

// ParseAllocator reads a list such as "malloc=0x401a00,free=0x401c20,realloc=0x401f00".
func ParseAllocator(list string) (Allocator, error) {
	if list == "" {
		return nil, nil
	}
	given := Allocator{}
	for item := range strings.SplitSeq(list, ",") {
		name, number, _ := strings.Cut(item, "=")
		addr, err := strconv.ParseUint(strings.TrimPrefix(number, "0x"), 16, 64)
		if err != nil || allocatorFunctions[name] == "" {
			return nil, fmt.Errorf("%q is not NAME=ADDRESS with a hexadecimal address and one of the names %s",
				item, strings.Join(slices.Sorted(maps.Keys(allocatorFunctions)), ", "))
		}
		given[name] = x86.Addr(addr)
	}
	if given["malloc"] == 0 || given["free"] == 0 {
		return nil, errors.New("an allocator needs at least malloc and free")
	}
	return given, nil
}

// hookGivenAllocator leaves to the original any block that a function missing from the list has made.
func (h *finder) hookGivenAllocator() error {
	for _, name := range slices.Sorted(maps.Keys(h.options.Allocator)) {
		addr := h.options.Allocator[name]
		if !h.hasEntryAt(addr) {
			return fmt.Errorf("no function starts at %v, which is given as its %s", addr, name)
		}
		if shape, hasShape := shapes[name]; hasShape {
			h.At[addr] = Hook{Kind: Offered, Shape: shape}
		} else {
			h.At[addr] = Hook{Kind: Replaced, Entry: allocatorFunctions[name]}
		}
		h.nameHook(addr, name)
	}
	return nil
}
