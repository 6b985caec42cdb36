#include "launcher/cli/commands.h"

int main(int argc, char **argv)
{
	return cod_cli_run(&cod_launch_verb, argc, argv);
}
