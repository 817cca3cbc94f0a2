# Only the last access can touch the heap.
function plain
	mov rax, [rsp+8]
	mov rax, [rip+variable]
	mov rax, fs:[0x28]
	mov eax, [rsp+rdi*4]
	mov eax, [rdi+1]
	ret

# No probe can describe these.
function shapes
	rep movsb
	vmaskmovps ymm0, ymm1, [rdx]
	ret

	.local variable
	.comm variable, 8
