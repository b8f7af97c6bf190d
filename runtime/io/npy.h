// NumPy's .npy files. A fault in one is a usage error that names the cause.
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
HostArray decodeNpy(std::string_view bytes);

/// From the bytes of row-major elements in a file, of which there are as many as the shape needs.
HostArray makeHostArray(DType dtype, const Shape &shape, std::string_view elements);
std::string_view elementsOf(const HostArray &array);

/// NumPy has no bfloat16, so these two widen that to float32, which is exact.
std::string encodeNpy(const HostArray &array);
/// Atomic, as writeFile is.
void writeNpy(const std::string &path, const HostArray &array);

} // namespace fusec::rt
