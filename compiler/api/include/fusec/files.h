// Arrays in files. A write that fails leaves any earlier file whole.
#pragma once

#include "fusec/array.h"

#include <map>

namespace fusec {

/// Reads a .npy file.
Array load(const std::string &path, std::optional<Device> device = {},
           Location here = Location::current());
/// Writes a .npy file. NumPy has no bfloat16, so that is saved as float32.
void save(const std::string &path, const Operand &x);

using NamedArrays = std::map<std::string, Array>;

/// Reads an .npz or a safetensors file.
NamedArrays load_named(const std::string &path, std::optional<Device> device = {},
                       Location here = Location::current());
/// These two write an .npz file, with bfloat16 as `save` does.
void savez(const std::string &path, const NamedArrays &arrays, Location here = Location::current());
void savez_compressed(const std::string &path, const NamedArrays &arrays,
                      Location here = Location::current());
/// That format has no complex128.
void save_safetensors(const std::string &path, const NamedArrays &arrays,
                      Location here = Location::current());

} // namespace fusec
