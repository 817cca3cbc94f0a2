package cfg

import (
	"errors"

	"hoist/x86"
	"hoist/x86/image"
)

type codeMap struct{}

// Recover finds the functions of an image and their control flow.
func Recover(img *image.Image) (*Program, error) { return nil, errors.ErrUnsupported }

// PatchRoom returns how many bytes from addr may be overwritten, up to 16.
func (p *Program) PatchRoom(addr x86.Addr) int { _ = p.uses; return 0 }

// Padding returns, in order, the runs of padding within a range that nothing executes or reads.
// Padding counts as room for the entry before it, so a caller that builds islands there must
// keep them clear of its own patches.
func (p *Program) Padding(within Range) []Range { return nil }
