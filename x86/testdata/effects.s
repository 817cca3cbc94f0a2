# Each instruction is followed by what decode_test.go prints for it. These are the cases that the
# oracles cannot judge, or where we depart from them.
.intel_syntax noprefix

# Partial and conditional writes also read.
mov eax, ebx
	# reads {rbx} writes {rax}
mov al, bh
	# reads {rax rbx} writes {rax}
cmovne rax, rcx
	# reads {rax rcx} writes {rax} tests {zf} changes {} kills {}
bsf eax, ecx
	# reads {rax rcx} writes {rax} tests {} changes {cf pf af zf sf of} kills {cf pf af zf sf of}
movaps xmm0, xmm1
	# reads {v1} writes {v0}
movsd xmm0, xmm1
	# reads {v0 v1} writes {v0}
movsd xmm0, qword ptr [rdi]
	# reads {rdi} writes {v0}
	# plain load of 8 at {rdi}+0
cvtsi2sd xmm0, rax
	# reads {rax v0} writes {v0}
vaddps zmm0{k1}, zmm1, zmm2
	# reads {v0 v1 v2 k1} writes {v0}
vaddps zmm0{k1}{z}, zmm1, zmm2
	# reads {v1 v2 k1} writes {v0} zeroing

# Zero idioms do not.
xor eax, eax
	# reads {} writes {rax} tests {} changes {cf pf af zf sf of} kills {cf pf af zf sf of} zero
xor al, al
	# reads {rax} writes {rax} tests {} changes {cf pf af zf sf of} kills {cf pf af zf sf of} zero
xor al, ah
	# reads {rax} writes {rax} tests {} changes {cf pf af zf sf of} kills {cf pf af zf sf of}
sub rcx, rcx
	# reads {} writes {rcx} tests {} changes {cf pf af zf sf of} kills {cf pf af zf sf of} zero
pxor xmm3, xmm3
	# reads {} writes {v3} zero
vpxor xmm0, xmm1, xmm1
	# reads {} writes {v0} zero
vpxord zmm0{k1}, zmm1, zmm1
	# reads {v0 v1 k1} writes {v0}

# Flags.
shl eax, 1
	# reads {rax} writes {rax} tests {} changes {cf pf af zf sf of} kills {cf pf af zf sf of}
shl eax, cl
	# reads {rax rcx} writes {rax} tests {} changes {cf pf af zf sf of} kills {}
shl eax, 32
	# reads {rax} writes {rax} tests {} changes {cf pf af zf sf of} kills {}
inc dword ptr [rdi]
	# reads {rdi} writes {} tests {} changes {pf af zf sf of} kills {pf af zf sf of}
	# plain update of 4 at {rdi}+0
setbe al
	# reads {rax} writes {rax} tests {cf zf} changes {} kills {}
repe cmpsb
	# reads {rcx rsi rdi} writes {rcx rsi rdi} tests {df} changes {cf pf af zf sf of} kills {} rep
	# repeated load of 1 at {rsi}+0
	# repeated load of 1 at {rdi}+0

# Ordering.
xchg qword ptr [rdi], rax
	# reads {rax rdi} writes {rax} locked
	# plain update of 8 at {rdi}+0
lock add dword ptr fs:[0x10], -1
	# reads {} writes {} tests {} changes {cf pf af zf sf of} kills {cf pf af zf sf of} locked
	# plain update of 4 at {}+16
mfence
	# reads {} writes {} fence
cpuid
	# reads {rax rcx} writes {rax rcx rdx rbx} fence
pause
	# reads {} writes {} pause

# Implicit accesses, in order, with the registers as they were before.
push qword ptr [rsp+0x8]
	# reads {rsp} writes {rsp}
	# plain load of 8 at {rsp}+8
	# plain store of 8 at {rsp}-8
pop qword ptr [rsp+0x8]
	# reads {rsp} writes {rsp}
	# plain load of 8 at {rsp}+0
	# plain store of 8 at {rsp}+16
call qword ptr [rax+rcx*8]
	# reads {rax rcx rsp} writes {rsp}
	# plain load of 8 at {rax rcx}+0
	# plain store of 8 at {rsp}-8
leave
	# reads {rsp rbp} writes {rsp rbp}
	# plain load of 8 at {rbp}+0
ret 0x10
	# reads {rsp} writes {rsp}
	# plain load of 8 at {rsp}+0
rep movsq
	# reads {rcx rsi rdi} writes {rcx rsi rdi} tests {df} changes {} kills {} rep
	# repeated load of 8 at {rsi}+0
	# repeated store of 8 at {rdi}+0
maskmovdqu xmm1, xmm2
	# reads {rdi v1 v2} writes {}
	# masked store of 16 at {rdi}+0, 16 lanes of 1 under v2
bts qword ptr [rdi], rax
	# reads {rax rdi} writes {} tests {} changes {cf pf af sf of} kills {cf pf af sf of}
	# bit string update of 8 at {rdi}+0
xsavec [rsp+0x40]
	# reads {rax rdx rsp v0 v1 v2 v3 v4 v5 v6 v7 v8 v9 v10 v11 v12 v13 v14 v15 v16 v17 v18 v19 v20 v21 v22 v23 v24 v25 v26 v27 v28 v29 v30 v31 k0 k1 k2 k3 k4 k5 k6 k7 x87} writes {x87} aligned
	# variable store of 576 at {rsp}+64
fstp tbyte ptr [rbp-0x10]
	# reads {rbp x87} writes {x87}
	# plain store of 10 at {rbp}-16
syscall
	# reads {rax rdx rsi rdi r8 r9 r10} writes {rax rcx r11} tests {cf pf af zf sf of df} changes {} kills {}

# Addresses that are not accessed.
lea rax, [rdi+rsi*2+0x1]
	# reads {rsi rdi} writes {rax}
prefetcht0 [rdi]
	# reads {rdi} writes {}
clflush [rdi]
	# reads {rdi} writes {}

# Masks.
vmovdqu8 ymm16{k1}{z}, ymmword ptr [rsi+0x20]
	# reads {rsi k1} writes {v16} zeroing
	# masked load of 32 at {rsi}+32, 32 lanes of 1 under k1
vaddpd zmm0{k2}, zmm1, qword ptr [rdi+0x8]{1to8}
	# reads {rdi v0 v1 k2} writes {v0} broadcast
	# masked load of 8 at {rdi}+8, 8 lanes of 8 under k2
vpermd zmm0{k1}, zmm1, zmmword ptr [rdi]
	# reads {rdi v0 v1 k1} writes {v0}
	# plain load of 64 at {rdi}+0
vpcompressd zmmword ptr [rdi+0x4]{k1}, zmm0
	# reads {rdi v0 k1} writes {}
	# compressed store of 64 at {rdi}+4, 16 lanes of 4 under k1
vmaskmovpd ymmword ptr [rdi], ymm1, ymm2
	# reads {rdi v1 v2} writes {}
	# masked store of 32 at {rdi}+0, 4 lanes of 8 under v1
vpgatherqd xmm0, dword ptr [rdi+ymm4*4], xmm2
	# reads {rdi v0 v2 v4} writes {v0 v2}
	# gathered load of 16 at {rdi v4}+0, 4 lanes of 4 under v2
vscatterdpd qword ptr [rdi+ymm20*8+0x10]{k3}, zmm1
	# reads {rdi v1 v20 k3} writes {k3}
	# gathered store of 64 at {rdi v20}+16, 8 lanes of 8 under k3

# Encodings that x86asm lacks or gets wrong.
endbr64
	# reads {} writes {}
notrack jmp rax
	# reads {rax} writes {} notrack
adox rax, qword ptr [rsi]
	# reads {rax rsi} writes {rax} tests {of} changes {of} kills {of}
	# plain load of 8 at {rsi}+0
vzeroall
	# reads {} writes {v0 v1 v2 v3 v4 v5 v6 v7 v8 v9 v10 v11 v12 v13 v14 v15}
vmovdqa xmm0, xmmword ptr fs:[eax]
	# reads {rax} writes {v0} aligned
	# plain load of 16 at {rax}+0
vcvtpd2ps xmm30, xmm1
	# reads {v1} writes {v30}
vfmaddsd xmm0, xmm1, xmm2, qword ptr [rdi]
	# reads {rdi v1 v2} writes {v0}
	# plain load of 8 at {rdi}+0
vprotq xmm0, xmm1, 0x3
	# reads {v1} writes {v0}
vaddph zmm0, zmm1, zmm2, {rz-sae}
	# reads {v1 v2} writes {v0}
