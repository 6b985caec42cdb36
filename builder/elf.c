/* An installed cod cannot count on binutils. */
#include "builder/elf.h"

#include <elf.h>

bool cod_elf_strip(struct cod_bytes *program, struct cod_error *err)
{
	Elf64_Ehdr header = { 0 };
	if (program->size >= sizeof(header))
		memcpy(&header, program->data, sizeof(header));
	size_t end = header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr);
	if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_machine != EM_X86_64 ||
	    header.e_phoff > program->size || end > program->size)
		return cod_fail(err, COD_ERROR_FAILED, "it is not a program for x86-64");

	for (size_t i = 0; i < header.e_phnum; i++) {
		Elf64_Phdr segment;
		memcpy(&segment, program->data + header.e_phoff + i * sizeof(segment), sizeof(segment));
		if (segment.p_offset > program->size || segment.p_filesz > program->size - segment.p_offset)
			return cod_fail(err, COD_ERROR_FAILED, "it is cut short");
		end = (size_t)cod_max((int64_t)end, (int64_t)(segment.p_offset + segment.p_filesz));
	}

	header.e_shoff = 0;
	header.e_shnum = 0;
	header.e_shstrndx = 0;
	memcpy(program->data, &header, sizeof(header));
	program->size = end;
	program->data[end] = '\0';
	return true;
}
