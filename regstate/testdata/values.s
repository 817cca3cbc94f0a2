function linear
	lea rax, [rdi+rsi*8+4]      # rax: rdi+8*rsi+4
	mov rcx, rsi
	shl rcx, 3
	add rcx, rdi
	add rcx, 4                  # rcx: rdi+8*rsi+4
	sub rcx, rax                # rcx: 0
	imul rdx, rsi, 24
	neg rdx                     # rdx: -24*rsi
	xchg rdx, rdi               # rdi: -24*rsi; rdx: rdi
	ret

function narrow
	lea eax, [rdi+1]            # rax: zext(rdi+1)
	sub eax, 1                  # rax: zext(rdi)
	cdqe                        # rax: sext(rdi)
	mov ecx, -1                 # rcx: 4294967295
	inc ecx                     # rcx: 0
	movzx edx, sil              # rdx: (rsi&255); max rdx: 255
	lea edx, [rdx*4+8]          # rdx: 4*(rsi&255)+8; max rdx: 1028; align rdx: 4n+0
	movsxd rdx, edx             # rdx: 4*(rsi&255)+8
	sub edx, 9                  # rdx: zext(4*(rsi&255)-1)
	mov al, 1                   # rax: mov#9
	shr r8d, 28                 # max r8: 15
	and r9, -32                 # align r9: 32n+0
	ret

function joins
	mov rbx, rdi
	mov ecx, 4
	test esi, esi
	je 1f
	mov ecx, 12
	mov rbx, rdi                # def rcx: 4
1:	nop                         # rbx: rdi; rcx: phi.rcx@2; align rcx: 8n+4; max rcx: 12
	call rdx                    # def rcx: block 2; def rdi: block 0; rbx: rdi; rdi: call#7
	ret                         # def rcx: 7

function counters
	xor eax, eax
	lea rcx, [rdi+8]
1:	add eax, 2                  # step rcx: 24; step rsi: rdx; step r8: none
	add rcx, 24                 # core rcx: rdi, 8n+0
	add rsi, rdx
	mov r8, [r8]
	cmp eax, r9d                # r9: r9; align rax: 2n+0
	jl 1b                       # taken: zext(phi.rax@1+2) l r9
	ret

function irreducible
	mov rbx, rdi
	test esi, esi
	je 2f
	mov rcx, rdx
1:	dec esi                     # rbx: rdi; rcx: phi.rcx@2
2:	dec edx                     # rbx: rdi; rsp: frame
	jnz 1b
	ret

function growing_stack
	nop
2:	push rax                    # access: stack
	dec edi                     # rsp: phi.rsp@1-8
	jnz 2b
	ud2
