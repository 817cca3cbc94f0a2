package memcheck

// Pass names a reason for which a check was placed or dropped.
type Pass uint8

// The passes.
const (
	NoPass Pass = iota // the check stands where the access is, as at level None
	PassDirect
)

// PassSet is a set of passes: bit p stands for Pass p.
type PassSet uint32

func (p Pass) String() string { return "" }
