function stack
	mov rax, [rsp+8]            # access: stack-arg 8
	lea rax, [rsp-64]
	mov [rax+16], ecx           # access: stack -48
	mov [rax+rdi*4], ecx        # access: stack
	lea rdx, [rsp-32]
	cmovne rax, rdx
	mov [rax], ecx              # access: stack
	cmovne rax, rdi
	mov [rax], ecx              # access: unknown
	ret

function differences
	lea rax, [rsp-64]
	mov rcx, rax
	sub rdi, rax
1:	mov byte ptr [rcx+rdi], 0   # access: unknown
	mov byte ptr [rcx], 0       # access: stack
	inc rcx
	dec esi
	jnz 1b
	sub rax, r8
	mov byte ptr [r9+rax], 0    # access: unknown
	ret

function images
	lea rax, [rip+variable]
	mov ecx, [rax+rdi*4]        # access: global
	lea rdx, [rip+constant]
	mov ecx, [rdx+rdi*4]        # access: constant
	mov rax, [rip+environ@GOTPCREL] # access: got
	mov rax, [rax]              # access: global
	mov rax, [rax]              # access: unknown
	mov rax, fs:0               # access: thread-local 0
	mov ecx, [rax-16]           # access: thread-local -16
	ret

function table
	cmp edi, 1
	ja 2f
	mov edi, edi
	lea rdx, [rip+targets]
	movsxd rax, [rdx+rdi*4]     # access: jump-table
	add rax, rdx
	jmp rax
1:	ret
2:	ret
	.pushsection .rodata
targets: .long 1b-targets, 2b-targets
constant: .long 1
	.popsection

function copy
	lea rdi, [rsp-64]
	rep movsb                   # access: unknown, stack -64
	ret

function same_pointer_twice
	lea rdi, [rsp-64]
	mov rsi, rdi                # points rdi: stack -64; points rsi: stack -64
	jmp memmove@PLT

function heap
	call malloc@PLT
	mov [rax+8], ecx            # access: heap 8; align rax: 16n+0
	mov [rax+rcx], cl           # access: heap
	ret

	.local variable
	.comm variable, 64

function either_sign
	mov rax, rdi
	neg rax
	cmovs rax, rdi
	lea rdx, [rsp+rax]
	sub rdx, rsi
	mov cl, [rdx]               # access: unknown
	ret
