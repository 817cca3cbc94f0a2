package failure

import (
	"hoist/internal/options"
	"hoist/report"
	"hoist/rt/heap"
	"hoist/rt/threads"
)

// created holds the threads of the report that is being written. The reporting lock guards it.
var created struct {
	list   [8]report.Creation
	stacks [8][options.MaxCallers]report.Frame
}

// describeCreations adds the threads that a report mentions, and then those that created them.
func describeCreations(r *report.Report) {
	if describeCreation(r, r.Thread); asValgrind() { // which shows only that thread
		r.Thread = valgrindThread()
		created.list[0].Thread = r.Thread
		return
	}
	describeCreation(r, r.Block.Free.Thread)
	describeCreation(r, r.Block.Allocation.Thread)
	for i := 0; i < len(r.Creations); i++ {
		describeCreation(r, r.Creations[i].Creator.Thread)
	}
}

// valgrindThread returns the calling thread's number as Valgrind has it, less one.
func valgrindThread() report.Thread {
	id := threads.OwnID()
	if id == 0 || id == heap.UnknownThread {
		return threadNumber(id)
	}
	return report.Thread(threads.BirthOf(id).Slot)
}

func describeCreation(r *report.Report, id report.Thread) {
	n := len(r.Creations)
	if id <= 0 || n == len(created.list) || r.CreationOf(id) != nil {
		return
	}
	birth, c := threads.BirthOf(heap.ThreadID(id)), &created.list[n]
	c.Thread, c.Name = id, birth.Name()
	c.Creator = describeEvent(heap.Event{Thread: birth.Creator, Stack: uint32(birth.Stack)}, &created.stacks[n])
	// The frames below the function that the program called are the C library's own.
	for i := range c.Creator.Stack {
		if name := c.Creator.Stack[i].Function; name == "pthread_create" || name == "__pthread_create" || name == "__pthread_create_2_1" {
			c.Creator.Stack = c.Creator.Stack[i:]
			break
		}
	}
	r.Creations = created.list[:n+1]
}
