package memcheck

// dischargeBySpace drops the checks of accesses that cannot touch the heap.
//
//	lea rax, [rsp+16]          lea rdx, [rip+table]
//	mov [rax+rcx*4], esi       mov eax, [rdx+rcx*4]
func (w *Worker) dischargeBySpace() {
	for i := range w.plan.Accesses {
		if a := &w.plan.Accesses[i]; a.Address.Fate != Discharged && !a.Descriptor.Space.MayBeHeap() {
			w.settle(int32(i), Discharged, ReasonSpace, NoGuard)
		}
	}
}
