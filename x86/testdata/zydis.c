// The Zydis oracle. It reads instructions of 15 bytes each, padded, and writes a struct inst for
// each. zydis_test.go declares the same structs. Registers are numbered as x86.Reg numbers them.
#include <Zydis/Zydis.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { NONE, RAX = 1, V0 = 17, K0 = 49, X87 = 57, RIP = 58 };
enum { ADDRESS = 0x400000 };

struct operand {
	int64_t value; // immediate, branch target or displacement
	uint16_t bits, element_bits;
	uint8_t type, hidden, actions, reg, high, is_mask, base, index, scale, segment, address_only, relative;
} __attribute__((packed));

struct inst {
	char mnemonic[24], category[16], exceptions[8];
	uint32_t tested, changed;
	uint8_t length, legacy, addr32, modrm_offset, disp_offset, imm_offset, imm_bits;
	uint8_t lock, rep, repne, notrack, zeroing, privileged, far, xeon_phi, broadcast_lanes, count;
	uint16_t vector_bits;
	struct operand operands[ZYDIS_MAX_OPERAND_COUNT];
} __attribute__((packed));

static uint8_t whole(ZydisRegister reg) {
	switch (ZydisRegisterGetClass(reg)) {
	case ZYDIS_REGCLASS_GPR8:
	case ZYDIS_REGCLASS_GPR16:
	case ZYDIS_REGCLASS_GPR32:
	case ZYDIS_REGCLASS_GPR64:
		return RAX + ZydisRegisterGetId(ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg));
	case ZYDIS_REGCLASS_XMM:
	case ZYDIS_REGCLASS_YMM:
	case ZYDIS_REGCLASS_ZMM:
		return V0 + ZydisRegisterGetId(reg);
	case ZYDIS_REGCLASS_MASK:
		return K0 + ZydisRegisterGetId(reg);
	case ZYDIS_REGCLASS_X87:
	case ZYDIS_REGCLASS_MMX:
		return X87;
	case ZYDIS_REGCLASS_IP:
		return RIP;
	default:
		return reg >= ZYDIS_REGISTER_X87CONTROL && reg <= ZYDIS_REGISTER_X87TAG ? X87 : NONE;
	}
}

static struct operand convert(const ZydisDecodedInstruction *in, const ZydisDecodedOperand *op) {
	struct operand o = {
		.bits = op->size, .element_bits = op->element_size, .type = op->type, .actions = op->actions,
		.hidden = op->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN,
	};
	int64_t end = ADDRESS + in->length;
	if (op->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		o.reg = whole(op->reg.value);
		o.high = op->reg.value >= ZYDIS_REGISTER_AH && op->reg.value <= ZYDIS_REGISTER_BH;
		o.is_mask = op->encoding == ZYDIS_OPERAND_ENCODING_MASK;
	} else if (op->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		o.base = whole(op->mem.base);
		o.index = whole(op->mem.index);
		o.scale = op->mem.scale;
		o.segment = op->mem.segment == ZYDIS_REGISTER_FS ? 1 : op->mem.segment == ZYDIS_REGISTER_GS ? 2 : 0;
		o.value = op->mem.disp.value + (o.base == RIP ? end : 0);
		o.address_only = op->mem.type == ZYDIS_MEMOP_TYPE_AGEN;
	} else if (op->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		o.relative = op->imm.is_relative;
		o.value = op->imm.value.s + (o.relative ? end : 0);
	}
	return o;
}

static int broadcast_lanes(const ZydisDecodedInstruction *in) {
	static const uint8_t lanes[ZYDIS_BROADCAST_MODE_MAX_VALUE + 1] = {
		[ZYDIS_BROADCAST_MODE_1_TO_2] = 2,   [ZYDIS_BROADCAST_MODE_1_TO_4] = 4,
		[ZYDIS_BROADCAST_MODE_1_TO_8] = 8,   [ZYDIS_BROADCAST_MODE_1_TO_16] = 16,
		[ZYDIS_BROADCAST_MODE_1_TO_32] = 32,
	};
	return in->avx.broadcast.is_static ? 0 : lanes[in->avx.broadcast.mode];
}

static struct inst describe(const ZydisDecodedInstruction *in, const ZydisDecodedOperand *ops) {
	const ZydisAccessedFlags *flags = in->cpu_flags;
	struct inst out = {
		.tested = flags->tested,
		.changed = flags->modified | flags->set_0 | flags->set_1 | flags->undefined,
		.length = in->length,
		.legacy = in->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY,
		.addr32 = in->address_width == 32,
		.modrm_offset = in->raw.modrm.offset,
		.disp_offset = in->raw.disp.offset,
		.imm_offset = in->raw.imm[0].offset,
		.imm_bits = in->raw.imm[0].size,
		.lock = !!(in->attributes & ZYDIS_ATTRIB_HAS_LOCK),
		.rep = !!(in->attributes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE)),
		.repne = !!(in->attributes & ZYDIS_ATTRIB_HAS_REPNE),
		.notrack = !!(in->attributes & ZYDIS_ATTRIB_HAS_NOTRACK),
		.zeroing = in->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX && in->raw.evex.z,
		.privileged = !!(in->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED),
		.far = in->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR,
		.xeon_phi = in->encoding == ZYDIS_INSTRUCTION_ENCODING_MVEX || !strncmp(ZydisISAExtGetString(in->meta.isa_ext), "KNC", 3) ||
		            !strncmp(ZydisISASetGetString(in->meta.isa_set), "AVX512_4", 8) || in->meta.isa_set == ZYDIS_ISA_SET_AVX512PF_512,
		.broadcast_lanes = broadcast_lanes(in),
		.count = in->operand_count,
		.vector_bits = in->avx.vector_length,
	};
	snprintf(out.mnemonic, sizeof out.mnemonic, "%s", ZydisMnemonicGetString(in->mnemonic));
	snprintf(out.category, sizeof out.category, "%s", ZydisCategoryGetString(in->meta.category));
#define CLASS(name) [ZYDIS_EXCEPTION_CLASS_##name] = #name
	static const char *const classes[ZYDIS_EXCEPTION_CLASS_MAX_VALUE + 1] = {
		CLASS(SSE1), CLASS(SSE2), CLASS(SSE4), CLASS(AVX1), CLASS(E1), CLASS(E1NF), CLASS(E2NF), CLASS(E3NF),
		CLASS(E4NF), CLASS(E5NF), CLASS(E6NF), CLASS(E9NF), CLASS(E10NF), CLASS(E11NF),
	};
	if (classes[in->meta.exception_class])
		snprintf(out.exceptions, sizeof out.exceptions, "%s", classes[in->meta.exception_class]);
	for (int i = 0; i < in->operand_count; i++)
		out.operands[i] = convert(in, &ops[i]);
	return out;
}

int main(void) {
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	// Linux has dropped MPX, so its instructions are the no-ops that they were before it.
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MPX, ZYAN_FALSE);
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_KNC, ZYAN_FALSE);
	uint8_t code[ZYDIS_MAX_INSTRUCTION_LENGTH];
	while (fread(code, sizeof code, 1, stdin)) {
		ZydisDecodedInstruction in;
		ZydisDecodedOperand ops[ZYDIS_MAX_OPERAND_COUNT];
		struct inst out = {0};
		if (ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code, sizeof code, &in, ops)))
			out = describe(&in, ops);
		fwrite(&out, sizeof out, 1, stdout);
	}
	return fflush(stdout) != 0;
}
