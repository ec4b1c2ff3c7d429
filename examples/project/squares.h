#pragma once

#include <irvet/irvet.h>

/// irvet's registry with the operator `Square`, a pattern, the property `never-grows`, and the passes `fuse-square`
/// and `fuse-square-hastily`, which is wrong.
irvet::Registry squares();

irvet::PassPtr fuse_square();
