package memcheck

import (
	"fmt"
	"slices"
	"time"

	"hoist/memcheck/objects"
	"hoist/platform/hooks"
	"hoist/x86/cfg"
)

// Level says how hard the planner works to remove checks.
type Level uint8

// The levels.
const (
	None  Level = iota // probe both ends of every access that is not plainly outside the heap
	Local              // also discharge by address space, and merge within a block
	Full               // every optimisation
)

var levelNames = []string{"none", "local", "full"}

func (l Level) String() string { return levelNames[l] }

// ParseLevel is the inverse of Level.String.
func ParseLevel(name string) (Level, error) {
	i := slices.Index(levelNames, name)
	if i < 0 {
		return 0, fmt.Errorf("unknown level %q: want none, local or full", name)
	}
	return Level(i), nil
}

// Options selects what a Planner does.
type Options struct {
	Level Level
	// LevelOf, if not nil, gives each function's level instead. It is called concurrently.
	LevelOf func(*cfg.Func) Level
	// Disabled optimisations are not made, whatever the level.
	Disabled ReasonSet
	// Policy says which accesses must be aligned.
	Policy Policy
	// Definedness says whether uses of uninitialised values are checked.
	Definedness Definedness
	// Invalidation says which accesses are checked for touching translated code.
	Invalidation Invalidation
	// Pools says whether each access is checked in place, since client requests may make any byte inaccessible.
	Pools Pools
	// Hooks says which functions the runtime takes over. nil stands for hooks.Default.
	Hooks *hooks.Set
	// Objects, if not nil, holds the variables of the image, which accesses must not leave.
	Objects *objects.Map
	// StopAfter, if it is one of PassNames, gives each plan as that pass leaves it. Such a plan is
	// for reading only.
	StopAfter string
	// Timer, if not nil, is told how long each run of a pass took. It is called concurrently.
	Timer func(pass string, elapsed time.Duration)
}
