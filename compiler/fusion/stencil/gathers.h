// Receivers whose places are data.
#pragma once

#include "dialects/fuse/ops.h"

namespace fusec::compiler::stencil {

/// Makes a fusion, right after `round`, of each set of gathers that take a few points of its
/// results by the same indices. Left to join their readers, they would keep every step's field in
/// memory until the last.
void outlineGathers(fuse::FusionOp round);

} // namespace fusec::compiler::stencil
