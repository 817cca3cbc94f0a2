package heap

// An arena keeps the small chunks of some threads among them, from the quarantine to their next use,
// since memory that another core has written is slow to get. All arenas share the lock.
type arena struct {
	oldest, newest *batch // its part of the quarantine
	spare          *batch
	emptied        [15]slabID // for its pools to take before any other
	emptiedCount   uintptr
	pools          [classCount]pool
}

type arenaID uint8

var arenas [4]arena

func arenaOf(thread ThreadID) arenaID { return arenaID(thread % ThreadID(len(arenas))) }

func (id arenaID) arena() *arena { return &arenas[int(id)%len(arenas)] }

func (a *arena) addEmptySlab(s slabID) {
	if a.emptiedCount < uintptr(len(a.emptied)) {
		a.emptied[a.emptiedCount] = s
		a.emptiedCount++
	} else {
		addEmptySlab(s)
	}
}

func (a *arena) takeEmptySlab() slabID {
	if a.emptiedCount == 0 {
		return takeEmptySlab()
	}
	a.emptiedCount--
	return a.emptied[a.emptiedCount]
}

func (a *arena) giveUpEmptySlabs() {
	for a.emptiedCount > 0 {
		addEmptySlab(a.takeEmptySlab())
	}
}
