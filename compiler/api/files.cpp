// Arrays go to and from files by way of the host's memory.
#include "fusec/files.h"

#include "compiler/api/call.h"
#include "compiler/api/files.h"
#include "compiler/api/storage.h"
#include "fusec/creation.h"
#include "runtime/core/shapes.h"

namespace fusec {
namespace {

rt::HostArray onHost(const Array &x) {
  rt::HostArray host = {x.dtype(), x.shape()};
  host.data.resize(rt::byteCount(host.dtype, host.shape));
  x.to_host(host.data.data(), host.dtype);
  return host;
}

} // namespace

std::variant<Array, api::OrderedArrays> api::loadFile(const std::string &path,
                                                      std::optional<Device> device, Location here) {
  const Call call("load", here);
  rt::ArrayFile file;
  withPlace([&] { file = rt::readArrays(path); });
  OrderedArrays arrays;
  for (rt::NamedArray &entry : file.arrays) {
    const rt::HostArray host = std::move(entry.array);
    arrays.emplace_back(entry.name, from_host(host.data.data(), host.shape, host.dtype, device));
  }
  if (!file.isArchive)
    return arrays.front().second;
  return arrays;
}

void api::saveArchive(const std::string &path, const OrderedArrays &arrays,
                      rt::ArchiveFormat format, Location here) {
  constexpr std::array kNames = {"savez", "savez_compressed", "save_safetensors"};
  const Call call(kNames[static_cast<int>(format)], here);
  rt::Archive archive;
  for (const auto &[name, array] : arrays)
    archive.push_back({name, onHost(array)});
  withPlace([&] { rt::writeArchive(path, archive, format); });
}

Array load(const std::string &path, std::optional<Device> device, Location here) {
  const api::Call call("load", here);
  const auto loaded = api::loadFile(path, device);
  if (const auto *array = std::get_if<Array>(&loaded))
    return *array;
  api::fail("{} holds named arrays. Read it with load_named.", path);
}

NamedArrays load_named(const std::string &path, std::optional<Device> device, Location here) {
  const api::Call call("load_named", here);
  const auto loaded = api::loadFile(path, device);
  if (const auto *arrays = std::get_if<api::OrderedArrays>(&loaded))
    return {arrays->begin(), arrays->end()};
  api::fail("{} is a .npy file, whose array has no name. Read it with load.", path);
}

void save(const std::string &path, const Operand &x) {
  const api::Call call("save", x);
  const rt::HostArray host = onHost(api::arrayOf(x));
  api::withPlace([&] { rt::writeNpy(path, host); });
}

void savez(const std::string &path, const NamedArrays &arrays, Location here) {
  api::saveArchive(path, {arrays.begin(), arrays.end()}, rt::ArchiveFormat::Npz, here);
}

void savez_compressed(const std::string &path, const NamedArrays &arrays, Location here) {
  api::saveArchive(path, {arrays.begin(), arrays.end()}, rt::ArchiveFormat::CompressedNpz, here);
}

void save_safetensors(const std::string &path, const NamedArrays &arrays, Location here) {
  api::saveArchive(path, {arrays.begin(), arrays.end()}, rt::ArchiveFormat::Safetensors, here);
}

} // namespace fusec
