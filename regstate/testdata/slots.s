function spill
	sub rsp, 24
	mov [rsp+8], rdi
	call rsi
	mov rax, [rsp+8]            # rax: rdi
	mov byte ptr [rsp+9], 0
	mov rax, [rsp+8]            # rax: mov#5
	mov rcx, [rsp+8]            # rcx: mov#5
	add rsp, 24
	ret

function unoptimized
	push rbp
	mov rbp, rsp
	mov [rbp-16], rdi
	mov dword ptr [rbp-4], 0
1:	mov eax, [rbp-4]            # rax: phi.slot-12@1
	mov rdx, [rbp-16]           # rdx: rdi; step rax: 1
	add dword ptr [rbp-4], 1
	cmp [rbp-4], esi
	jl 1b
	pop rbp
	ret

function escape
	sub rsp, 40
	mov [rsp], rsi
	mov [rsp+24], rsi
	lea rdi, [rsp+16]
	mov [rdx], rax
	mov rax, [rsp]              # rax: rsi
	mov rax, [rsp+24]           # rax: mov#6
	call rcx
	mov rax, [rsp]              # rax: mov#8
	add rsp, 40
	ret

function realigned
	push rbp
	mov rbp, rsp
	and rsp, -32
	sub rsp, 64
	mov [rsp+8], rdi
	mov rax, [rsp+8]            # rax: rdi; align rsp: 32n+0
	leave                       # rsp: frame
	ret

function pushed_over
	mov [rsp-8], rdi
	push rsi
	mov rax, [rsp]              # rax: mov#2
	pop rsi
	ret
