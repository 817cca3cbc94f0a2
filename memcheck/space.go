package memcheck

// dischargeBySpace drops the checks of accesses that cannot touch the heap.
//
//	lea rax, [rsp+16]          lea rdx, [rip+table]
//	mov [rax+rcx*4], esi       mov eax, [rdx+rcx*4]
func dischargeBySpace(dr *draft) {
	for i := range dr.plan.Accesses {
		if a := &dr.plan.Accesses[i]; a.Address.Fate != Discharged && !dr.plan.OnlyInvalidation && !dr.plan.Pools && !a.Descriptor.Space.MayBeHeap() {
			dr.settle(int32(i), Discharged, ReasonSpace, NoGuard)
		}
	}
}
