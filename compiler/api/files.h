// Files of any format, with their arrays in order, as a binding wants them.
#pragma once

#include "fusec/array.h"
#include "runtime/io/archives.h"

#include <variant>

namespace fusec::api {

using OrderedArrays = std::vector<std::pair<std::string, Array>>;

/// The array of a .npy file, or those of an archive.
std::variant<Array, OrderedArrays> loadFile(const std::string &path, std::optional<Device> device,
                                            Location here = Location::current());
void saveArchive(const std::string &path, const OrderedArrays &arrays, rt::ArchiveFormat format,
                 Location here = Location::current());

} // namespace fusec::api
