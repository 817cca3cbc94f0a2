function through_a_copy
	mov al, [rdi]
	lea rsi, [rdi+8]
	mov [rsi-8], al
	ret

function barriers
	mov al, [rdi]
	mfence
	mov al, [rdi]
	lock inc byte ptr [rip+counter]
	mov al, [rdi]
	syscall
	mov al, [rdi]
	ret

	.local counter
	.comm counter, 1
