# The store at 24 is past the block, and the last one follows a possible free.
function allocate
	push rbx
	mov edi, 24
	call malloc@PLT
	mov rbx, rax
	mov [rax], rax
	mov [rax+16], rax
	mov [rax+24], rax
	call free@PLT
	mov [rbx], rax
	pop rbx
	ret
