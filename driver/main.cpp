#include "driver/cli.h"

int main(int argc, char** argv) { return irvet::run_cli(argc, argv); }
