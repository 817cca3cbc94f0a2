package memcheck

// findWaits ends what is known where a wait for another thread ends, as a fence does.
func (w *Worker) findWaits() {
	for _, b := range w.waits.Find(w.planner.summaries, &w.state) {
		facts := &w.insts[w.fn.Blocks[b].Last()]
		facts.frees, facts.stops = true, true
	}
}
