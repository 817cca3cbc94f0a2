# Planned under strict alignment.

function known
	push rbx
	mov eax, [rsp+20]
	mov rcx, [rip+table]
	mov rdx, fs:[-16]
	and rdi, -8
	mov rsi, [rdi+8]
	mov edi, 24
	call malloc@PLT
	mov [rax+16], rbx
	pop rbx
	ret

function known_to_be_wrong
	mov eax, [rsp+10]
	mov rcx, [rip+table+4]
	ret

function shared_with_the_probes
	push rbx
	mov rbx, rdi
	mov eax, [rbx+4]
	mov rcx, [rbx+8]
	call rsi
	lock add [rbx+64], rax
	pop rbx
	ret

function by_the_stride
	xor eax, eax
1:	addsd xmm0, [rdi+rax*8]
	inc rax
	cmp rax, rsi
	jne 1b
	ret

function stride_too_short
1:	add eax, [rdi]
	add rdi, 2
	dec rsi
	jnz 1b
	ret

function no_register_serves
	mov eax, [rdi+rsi]
	add [rdi+rsi+4], eax
	mov cx, [rdx+1]
	ret

function before_the_comparison
	cmp esi, edx
	mov eax, [rdi]
	cmovl eax, esi
	ret

function reals
	fld tbyte ptr [rdi]
	fadd dword ptr [rsi]
	cvtsi2sd xmm0, dword ptr [rdx]
	cvtss2sd xmm1, [rcx]
	vfmadd231sd xmm0, xmm1, [r8]
	ret

function strings
	lodsw
	rep stosq
	ret

function vectors
	movups xmm0, [rdi]
	movq xmm0, [rdi]
	movd xmm0, [rdi]
	movhps xmm0, [rdi]
	cvtps2pd xmm0, [rdi]
	pmovzxbw xmm0, [rdi]
	paddb mm0, [rdi]
	movaps [rsi], xmm0
	ret

	.data
	.p2align 4
table:	.zero 16
