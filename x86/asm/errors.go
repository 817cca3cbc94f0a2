package asm

import (
	"errors"
	"fmt"
	"strings"
)

// The kinds of mistake, for errors.Is.
var (
	ErrUndefined = errors.New("undefined")
	ErrDuplicate = errors.New("duplicate")
	ErrCycle     = errors.New("cycle")
	ErrLimit     = errors.New("size limit")
	ErrRange     = errors.New("out of range")
	ErrOperand   = errors.New("cannot encode")
)

// A Location is a place in an object, after its branches have their final sizes.
type Location struct {
	Section string
	Offset  uint32 // from the start of the object's part of the section
}

// A Position is a Location in a named object.
type Position struct {
	Object Symbol
	Location
}

func (p Position) String() string { return fmt.Sprintf("%v:%s+%#x", p.Object, p.Section, p.Offset) }

// An Error is one mistake. Its position is that of the instruction, datum or definition at fault.
type Error struct {
	Position Position
	Kind     error // one of the Err variables
	Detail   string
}

func (e Error) Error() string { return fmt.Sprintf("%v: %v: %s", e.Position, e.Kind, e.Detail) }
func (e Error) Unwrap() error { return e.Kind }

// Errors is a list of mistakes, in an order that depends only on the input.
type Errors []Error

func (list Errors) Error() string {
	lines := make([]string, len(list))
	for i, e := range list {
		lines[i] = e.Error()
	}
	return strings.Join(lines, "\n")
}

// Unwrap returns the mistakes one by one.
func (list Errors) Unwrap() []error {
	all := make([]error, len(list))
	for i, e := range list {
		all[i] = e
	}
	return all
}

func (list *Errors) add(at Position, kind error, format string, args ...any) {
	*list = append(*list, Error{at, kind, fmt.Sprintf(format, args...)})
}

func (list Errors) orNil() error {
	if len(list) == 0 {
		return nil
	}
	return list
}
