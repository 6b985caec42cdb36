#include "common/script.h"

#include "common/text.h"

#define BLANKS " \t\n"

/* NULL unless one comes before the first command. */
static const char *find_interpreter_line(const char *text)
{
	for (text += strspn(text, BLANKS); *text == '#'; text += strspn(text, BLANKS)) {
		const char *program = cod_after(text, "#!");
		if (program && program[strspn(program, " \t")] == '/')
			return text;
		text += strcspn(text, "\n");
	}
	return NULL;
}

char *cod_script_with_interpreter_first(const char *text, const char *fallback)
{
	if (cod_after(text, "#!"))
		return cod_copy(text);

	const char *line = find_interpreter_line(text);
	if (!line)
		return fallback ? cod_format("#!%s\n%s", fallback, text) : cod_copy(text);

	/* The lines after it keep their numbers, for the interpreter's messages. */
	int length = (int)strcspn(line, "\n");
	const char *rest = line + length + (line[length] == '\n');
	return cod_format("%.*s\n%.*s%s", length, line, (int)(line - text), text, rest);
}
