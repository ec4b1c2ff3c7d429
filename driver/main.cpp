#include "driver/cli.h"

int main(int argc, char** argv) { return irvet::main(argc, argv); }
