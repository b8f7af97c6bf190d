// NumPy's .npy files. A fault in one is a usage error that names the file and the cause.
#pragma once

#include "fusec/dtype.h"
#include "fusec/shape.h"

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace fusec::rt {

/// Row-major, in the host's byte order.
struct HostArray {
  DType dtype = DType::Float32;
  Shape shape;
  std::vector<std::byte> data;
};

/// Takes versions 1 to 3, either byte order, and Fortran order.
HostArray readNpy(const std::string &path);
HostArray decodeNpy(std::string_view bytes);

/// Atomic, as writeFile is. NumPy has no bfloat16, so that is widened to float32, which is exact.
void writeNpy(const std::string &path, const HostArray &array);

} // namespace fusec::rt
