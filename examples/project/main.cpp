// The whole of irvet's command line, with this project's passes in it.
#include "squares.h"

int main(int argc, char** argv) { return irvet::main(argc, argv, squares()); }
