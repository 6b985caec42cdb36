/* Scripts as people write them. */
#pragma once

/*
 * A copy of @text that starts with its #! line, even if comments or empty lines came above that. The kernel looks only
 * at the first line. With no such line, it gets one for @fallback, unless that is NULL.
 */
char *cod_script_with_interpreter_first(const char *text, const char *fallback);
