#include "providers/aws/xml.h"

#include "common/file.h"

#include <expat.h>
#include <limits.h>

#define DEPTH_MAX 32

struct reader {
	XML_Parser parser;
	json_t *open[DEPTH_MAX]; /* each is NULL until the element has a child */
	int depth;
	bool refused;
	struct cod_bytes text;
	json_t *root;
};

static void refuse(struct reader *reader)
{
	reader->refused = true;
	XML_StopParser(reader->parser, XML_FALSE);
}

static void on_start(void *context, const char *name, const char **attributes)
{
	(void)name;
	(void)attributes;
	struct reader *reader = context;
	reader->text.size = 0;
	if (reader->depth == DEPTH_MAX)
		refuse(reader);
	else
		reader->open[reader->depth++] = NULL;
}

static void on_text(void *context, const char *text, int size)
{
	cod_bytes_append(&((struct reader *)context)->text, text, (size_t)size);
}

static void on_end(void *context, const char *name)
{
	struct reader *reader = context;
	if (reader->refused)
		return;

	reader->depth--;
	json_t *value = reader->open[reader->depth];
	if (!value)
		value = json_stringn(reader->text.data ?: "", reader->text.size);
	if (reader->depth == 0) {
		reader->root = value;
		return;
	}

	json_t **parent = &reader->open[reader->depth - 1];
	if (!*parent)
		*parent = cod_equal(name, "item") || cod_equal(name, "member") ? json_array() : json_object();
	if (json_is_array(*parent))
		json_array_append_new(*parent, value);
	else
		json_object_set_new(*parent, name, value);
}

/* AWS sends no document type, and a document that has one could declare entities. */
static void on_doctype(void *context, const char *name, const char *system, const char *public, int has_subset)
{
	(void)name;
	(void)system;
	(void)public;
	(void)has_subset;
	refuse(context);
}

json_t *cod_aws_xml(const char *data, size_t size)
{
	struct reader reader = { .parser = cod_must(XML_ParserCreate(NULL)) };
	XML_SetUserData(reader.parser, &reader);
	XML_SetElementHandler(reader.parser, on_start, on_end);
	XML_SetCharacterDataHandler(reader.parser, on_text);
	XML_SetStartDoctypeDeclHandler(reader.parser, on_doctype);

	if (size > INT_MAX || XML_Parse(reader.parser, data, (int)size, XML_TRUE) != XML_STATUS_OK)
		json_decref(cod_take(reader.root));

	while (reader.depth > 0)
		json_decref(reader.open[--reader.depth]);
	cod_bytes_free(&reader.text);
	XML_ParserFree(reader.parser);
	return reader.root;
}
